apiVersion: v3.2.0
kind: DataContract
id: refunds
name: Refunds
version: 1.2.0
status: active
domain: Checkout
description:
  purpose: "Money returned to buyers, and why."
  limitations: "Chargebacks are in payments, as reversals."
team:
  name: Checkout
  members:
    - {username: maya@larkspur.example, role: owner}
servers:
  - server: warehouse
    type: postgres
    environment: prod
    host: warehouse.larkspur.example
    port: 5432
    database: analytics
    schema: sales
schema:
  - name: refunds
    physicalType: table
    description: One row for each refund. An order can have several.
    properties:
      - name: refund_id
        description: Identifies the refund.
        logicalType: string
        physicalType: uuid
        required: true
        primaryKey: true
      - name: order_id
        description: The order that it is for.
        logicalType: string
        physicalType: uuid
        required: true
      - name: amount_cents
        description: "The amount returned, in the order's currency."
        logicalType: integer
        physicalType: integer
        required: true
        classification: internal
        logicalTypeOptions: {minimum: 1}
      - name: reason
        description: The reason that the buyer chose.
        logicalType: string
        physicalType: text
        required: true
        enum: [{value: wrong_size}, {value: damaged}, {value: late}, {value: changed_mind}]
      - name: agent_note
        description: Free text from the support agent. May name people.
        logicalType: string
        physicalType: text
        classification: confidential
        logicalTypeOptions: {maxLength: 2000}
      - name: refunded_at
        description: When the money left.
        logicalType: timestamp
        physicalType: timestamptz
        required: true
slaProperties:
  - {property: latency, value: 26, unit: hours}
  - {property: retention, value: 7, unit: years}
