apiVersion: v3.2.0
kind: DataContract
id: memberships
name: Memberships
version: 1.3.0
status: active
domain: Growth
description:
  purpose: "Trail Club memberships, which give free shipping and early access to sales."
  limitations: Staff memberships are left out.
team:
  name: Growth
  members:
    - {username: priya@larkspur.example, role: owner}
servers:
  - server: warehouse
    type: postgres
    environment: prod
    host: warehouse.larkspur.example
    port: 5432
    database: analytics
    schema: crm
schema:
  - name: memberships
    physicalType: table
    description: One row for each membership term.
    properties:
      - name: membership_id
        description: Identifies the term.
        logicalType: string
        physicalType: uuid
        required: true
        primaryKey: true
      - name: account_id
        description: The member.
        logicalType: integer
        physicalType: bigint
        required: true
        classification: confidential
      - name: plan
        description: What they pay for.
        logicalType: string
        physicalType: text
        required: true
        enum: [{value: trial}, {value: monthly}, {value: yearly}]
      - name: is_trial
        description: Whether the term is free. Wrong for trials that were extended.
        logicalType: boolean
        physicalType: boolean
      - name: started_on
        description: The first day of the term.
        logicalType: date
        physicalType: date
        required: true
      - name: ends_on
        description: The last day. Empty while it renews by itself.
        logicalType: date
        physicalType: date
slaProperties:
  - {property: frequency, value: daily}
  - {property: retention, value: 3, unit: years}
