apiVersion: v3.2.0
kind: DataContract
id: products
name: Products
version: 2.3.0
status: active
domain: Merchandising
description:
  purpose: "Everything that we sell or have sold, with its list price."
  limitations: "Sale prices are not here: see the discount on each order."
team:
  name: Merchandising
  members:
    - {username: ingrid@larkspur.example, role: owner}
servers:
  - server: warehouse
    type: postgres
    environment: prod
    host: warehouse.larkspur.example
    port: 5432
    database: analytics
    schema: catalog
schema:
  - name: products
    physicalType: table
    description: One row for each size and colour.
    properties:
      - name: sku
        description: The code on the label.
        logicalType: string
        physicalType: text
        required: true
        primaryKey: true
        classification: public
        logicalTypeOptions: {pattern: '^[A-Z]{3}-[0-9]{5}$'}
      - name: title
        description: "The name shown to buyers, in English."
        logicalType: string
        physicalType: text
        required: true
        classification: public
        logicalTypeOptions: {maxLength: 120}
      - name: department
        description: The single department of the printed catalogue.
        logicalType: string
        physicalType: text
      - name: category_path
        description: "Its place in the site's menu, such as Camping/Tents/Two-person."
        logicalType: string
        physicalType: text
        classification: public
      - name: list_price_cents
        description: "In euro cents, with tax."
        logicalType: integer
        physicalType: integer
        required: true
        classification: public
        logicalTypeOptions: {minimum: 0}
      - name: unit_cost_cents
        description: What the last delivery cost us.
        logicalType: integer
        physicalType: integer
        classification: confidential
        logicalTypeOptions: {minimum: 0}
      - name: on_sale
        description: Whether it can be ordered today.
        logicalType: boolean
        physicalType: boolean
        required: true
slaProperties:
  - {property: latency, value: 26, unit: hours}
  - {property: retention, value: 10, unit: years}
