apiVersion: v3.2.0
kind: DataContract
id: invoices
name: Invoices
version: 1.9.0
status: active
domain: Finance
description:
  purpose: Invoices and credit notes as they were issued. The record for tax.
  limitations: A row never changes. A correction is a credit note and a new invoice.
team:
  name: Finance
  members:
    - {username: elena@larkspur.example, role: owner}
servers:
  - server: warehouse
    type: postgres
    environment: prod
    host: warehouse.larkspur.example
    port: 5432
    database: analytics
    schema: ledger
schema:
  - name: invoices
    physicalType: table
    description: One row for each document.
    properties:
      - name: invoice_number
        description: "The year, then a number with no gaps."
        logicalType: string
        physicalType: text
        required: true
        primaryKey: true
        logicalTypeOptions: {pattern: '^[0-9]{4}-[0-9]{7}$'}
      - name: order_id
        description: The order invoiced.
        logicalType: string
        physicalType: uuid
        required: true
      - name: net_cents
        description: Before tax. Negative on a credit note.
        logicalType: integer
        physicalType: bigint
        required: true
        classification: internal
      - name: tax_cents
        description: The tax charged.
        logicalType: integer
        physicalType: bigint
        required: true
        classification: internal
      - name: vat_band
        description: A letter for the rate. Cannot express the rates of newer markets.
        logicalType: string
        physicalType: char(1)
      - name: tax_rate
        description: "The rate applied, as a fraction."
        logicalType: number
        physicalType: "numeric(5,4)"
        logicalTypeOptions: {minimum: 0, maximum: 1}
      - name: issued_on
        description: The date printed on it.
        logicalType: date
        physicalType: date
        required: true
slaProperties:
  - {property: latency, value: 26, unit: hours}
  - {property: retention, value: 10, unit: years}
