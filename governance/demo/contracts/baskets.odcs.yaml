apiVersion: v3.2.0
kind: DataContract
id: baskets
name: Basket events
version: 1.3.0
status: active
domain: Checkout
description:
  purpose: "What shoppers put in their baskets and take out, as it happens."
team:
  name: Checkout
  members:
    - {username: maya@larkspur.example, role: owner}
servers:
  - {server: kafka, type: kafka, environment: prod, host: "kafka.larkspur.example:9092", format: avro}
schema:
  - name: baskets
    physicalName: shop.baskets
    physicalType: topic
    description: One message for each change to a basket.
    properties:
      - name: basket_id
        description: Also the message's key.
        logicalType: string
        required: true
      - name: sku
        description: The product that went in or out.
        logicalType: string
        required: true
      - name: quantity
        description: How many the basket now holds.
        logicalType: integer
        required: true
        logicalTypeOptions: {minimum: 0}
      - name: coupon
        description: The first discount code that was entered.
        logicalType: string
      - name: discount_codes
        description: Every discount code that applies.
        logicalType: array
        items: {logicalType: string}
      - name: changed_at
        description: When the basket changed.
        logicalType: timestamp
        required: true
