apiVersion: v3.2.0
kind: DataContract
id: inventory
name: Inventory
version: 1.5.0
status: active
domain: Fulfilment
description:
  purpose: Stock in each depot and shop at the close of the day.
  limitations: Goods in transit between sites are counted at neither.
team:
  name: Fulfilment
  members:
    - {username: tomas@larkspur.example, role: owner}
servers:
  - server: warehouse
    type: postgres
    environment: prod
    host: warehouse.larkspur.example
    port: 5432
    database: analytics
    schema: logistics
schema:
  - name: inventory
    physicalType: table
    description: "One row for each product, site and day."
    properties:
      - name: sku
        description: The product.
        logicalType: string
        physicalType: text
        required: true
        primaryKey: true
        logicalTypeOptions: {pattern: '^[A-Z]{3}-[0-9]{5}$'}
      - name: site
        description: The depot or shop.
        logicalType: string
        physicalType: text
        required: true
        primaryKey: true
      - name: counted_on
        description: The day that it describes.
        logicalType: date
        physicalType: date
        required: true
        primaryKey: true
      - name: on_hand
        description: Units on the shelves.
        logicalType: integer
        physicalType: integer
        required: true
        logicalTypeOptions: {minimum: 0}
      - name: reserved
        description: Units promised to orders that have not shipped.
        logicalType: integer
        physicalType: integer
        required: true
        logicalTypeOptions: {minimum: 0}
      - name: bin_code
        description: "The shelf, in the numbering of the old depot."
        logicalType: string
        physicalType: text
slaProperties:
  - {property: latency, value: 26, unit: hours}
  - {property: retention, value: 2, unit: years}
