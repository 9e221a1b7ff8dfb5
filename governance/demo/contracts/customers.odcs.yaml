apiVersion: v3.2.0
kind: DataContract
id: customers
name: Customers
version: 3.0.0
status: active
domain: Growth
description:
  purpose: "The people and businesses that hold an account, and what they have agreed to."
  limitations: Erased accounts disappear within 30 days. Check marketing_consent before any outreach.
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
  - name: customers
    physicalType: table
    description: One row for each account.
    properties:
      - name: account_id
        description: Identifies the account. Survives a merge of logins.
        logicalType: integer
        physicalType: bigint
        required: true
        primaryKey: true
        classification: confidential
      - name: email
        description: "The verified address, in lower case."
        logicalType: string
        physicalType: text
        required: true
        unique: true
        classification: restricted
        logicalTypeOptions: {format: email}
      - name: phone
        description: The number as the customer typed it.
        logicalType: string
        physicalType: text
        classification: restricted
      - name: phone_e164
        description: "The verified number, in international form."
        logicalType: string
        physicalType: text
        classification: restricted
        logicalTypeOptions: {pattern: '^[+][0-9]{7,15}$'}
      - name: country
        description: The country of the billing address.
        logicalType: string
        physicalType: char(2)
        required: true
        logicalTypeOptions: {pattern: '^[A-Z]{2}$'}
      - name: segment
        description: "Recomputed nightly from the last year's orders."
        logicalType: string
        physicalType: text
        enum: [{value: new}, {value: regular}, {value: lapsed}, {value: trade}]
      - name: marketing_consent
        description: Whether we may send offers.
        logicalType: boolean
        physicalType: boolean
        required: true
      - name: created_at
        description: When the account was opened.
        logicalType: timestamp
        physicalType: timestamptz
        required: true
slaProperties:
  - {property: frequency, value: daily}
  - {property: retention, value: 3, unit: years}
customProperties:
  - property: changePolicy
    value: {noticeDays: 90, dualWrite: true}
