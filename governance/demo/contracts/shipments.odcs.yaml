apiVersion: v3.2.0
kind: DataContract
id: shipments
name: Shipments
version: 1.8.0
status: active
domain: Fulfilment
description:
  purpose: Parcels from the moment that a label is printed until they arrive.
  limitations: Carriers report up to six hours late.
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
  - name: shipments
    physicalType: table
    description: One row for each parcel.
    properties:
      - name: shipment_id
        description: Identifies the parcel.
        logicalType: string
        physicalType: uuid
        required: true
        primaryKey: true
      - name: order_id
        description: The order that it belongs to.
        logicalType: string
        physicalType: uuid
        required: true
      - name: carrier_name
        description: The carrier as the depot typed it. Spellings vary.
        logicalType: string
        physicalType: text
      - name: carrier_id
        description: "The carrier, from the list that Fulfilment keeps."
        logicalType: integer
        physicalType: smallint
        logicalTypeOptions: {minimum: 1}
      - name: weight_grams
        description: Weighed at the packing bench.
        logicalType: integer
        physicalType: integer
        required: true
        logicalTypeOptions: {minimum: 1, maximum: 70000}
      - name: postcode
        description: Where it goes.
        logicalType: string
        physicalType: text
        classification: restricted
        logicalTypeOptions: {maxLength: 10}
      - name: shipped_at
        description: When the carrier took it.
        logicalType: timestamp
        physicalType: timestamptz
        required: true
      - name: delivered_at
        description: Empty until the carrier confirms.
        logicalType: timestamp
        physicalType: timestamptz
slaProperties:
  - {property: latency, value: 26, unit: hours}
  - {property: completeness, value: 99%}
  - {property: retention, value: 2, unit: years}
