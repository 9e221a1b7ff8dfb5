apiVersion: v3.2.0
kind: DataContract
id: payments
name: Payments
version: 2.1.0
status: active
domain: Checkout
description:
  purpose: "Each attempt to take money for an order, as the payment provider reported it."
  limitations: "Holds no card numbers. Gift cards appear as a method, without their balance."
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
  - name: payments
    physicalType: table
    description: One row for each attempt.
    properties:
      - name: payment_id
        description: Identifies the attempt.
        logicalType: string
        physicalType: uuid
        required: true
        primaryKey: true
      - name: order_id
        description: The order being paid for.
        logicalType: string
        physicalType: uuid
        required: true
      - name: method
        description: How the buyer paid.
        logicalType: string
        physicalType: text
        required: true
        enum: [{value: card}, {value: wallet}, {value: invoice}, {value: gift_card}]
      - name: outcome
        description: "The provider's final answer."
        logicalType: string
        physicalType: text
        required: true
        enum: [{value: captured}, {value: declined}, {value: reversed}]
      - name: amount_cents
        description: "The amount asked for, in the order's currency."
        logicalType: integer
        physicalType: integer
        required: true
        classification: internal
        logicalTypeOptions: {minimum: 1}
      - name: card_last4
        description: The last four digits of the card.
        logicalType: string
        physicalType: char(4)
        classification: restricted
        logicalTypeOptions: {pattern: '^[0-9]{4}$'}
      - name: card_fingerprint
        description: "The same for every use of one card, and reveals nothing about it."
        logicalType: string
        physicalType: text
        classification: confidential
        logicalTypeOptions: {maxLength: 64}
      - name: attempted_at
        description: When the provider was called.
        logicalType: timestamp
        physicalType: timestamptz
        required: true
slaProperties:
  - {property: latency, value: 26, unit: hours}
  - {property: retention, value: 7, unit: years}
