apiVersion: v3.2.0
kind: DataContract
id: risk-scores
name: Risk scores
version: 1.1.0
status: active
domain: Risk
description:
  purpose: "How likely each order is to be fraud, as scored at checkout."
  limitations: Scores from different model versions cannot be compared.
team:
  name: Risk
  members:
    - {username: samir@larkspur.example, role: owner}
servers:
  - server: warehouse
    type: postgres
    environment: prod
    host: warehouse.larkspur.example
    port: 5432
    database: analytics
    schema: risk
schema:
  - name: risk_scores
    physicalType: table
    description: One row for each order scored.
    properties:
      - name: order_id
        description: The order scored.
        logicalType: string
        physicalType: uuid
        required: true
        primaryKey: true
      - name: score
        description: Higher is more suspect.
        logicalType: number
        physicalType: double precision
        required: true
        classification: confidential
        logicalTypeOptions: {minimum: 0, maximum: 1}
      - name: decision
        description: What checkout was told to do.
        logicalType: string
        physicalType: text
        required: true
        enum: [{value: accept}, {value: review}, {value: refuse}]
      - name: model_version
        description: The model that gave the score.
        logicalType: string
        physicalType: text
        required: true
      - name: scored_at
        description: When it was scored.
        logicalType: timestamp
        physicalType: timestamptz
        required: true
slaProperties:
  - {property: frequency, value: daily}
  - {property: retention, value: 2, unit: years}
