apiVersion: v3.2.0
kind: DataContract
id: orders
name: Orders
version: 1.4.0
status: active
domain: Checkout
description:
  purpose: "Every order placed on the web, in the app or in a shop. The source for revenue reporting."
  limitations: Test orders and abandoned carts are left out. Amounts are before refunds.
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
  - name: orders
    physicalType: table
    description: One row for each order.
    properties:
      - name: order_id
        description: Identifies the order. Never reused.
        logicalType: string
        physicalType: uuid
        required: true
        primaryKey: true
      - name: user_id
        description: The login that placed the order.
        logicalType: integer
        physicalType: bigint
        required: true
        classification: confidential
      - name: status
        description: Where the order stands now.
        logicalType: string
        physicalType: text
        required: true
        enum: [{value: placed}, {value: paid}, {value: shipped}, {value: delivered}, {value: cancelled}]
      - name: channel
        description: Where it was placed.
        logicalType: string
        physicalType: text
        required: true
        enum: [{value: web}, {value: app}, {value: shop}]
      - name: total_cents
        description: "What the buyer pays, with tax and shipping, in the currency's minor unit."
        logicalType: integer
        physicalType: integer
        required: true
        classification: internal
        logicalTypeOptions: {minimum: 0}
      - name: discount_cents
        description: The sum of all discounts. Already taken off the total.
        logicalType: integer
        physicalType: integer
        classification: internal
        logicalTypeOptions: {minimum: 0}
      - name: currency
        description: ISO 4217 code.
        logicalType: string
        physicalType: char(3)
        required: true
        logicalTypeOptions: {pattern: '^[A-Z]{3}$'}
      - name: ship_country
        description: Where it goes. Empty for an order collected in a shop.
        logicalType: string
        physicalType: char(2)
        logicalTypeOptions: {pattern: '^[A-Z]{2}$'}
      - name: placed_at
        description: "When the buyer confirmed it, in UTC."
        logicalType: timestamp
        physicalType: timestamptz
        required: true
slaProperties:
  - {property: latency, value: 26, unit: hours}
  - {property: completeness, value: 99.5%}
  - {property: retention, value: 7, unit: years}
customProperties:
  - property: changePolicy
    value: {noticeDays: 60, dualWrite: true, removeWhen: both}
