apiVersion: v3.2.0
kind: DataContract
id: product-reviews
name: Product reviews
version: 1.0.0
status: active
domain: Merchandising
description:
  purpose: Published reviews by people who bought the product.
  limitations: Reviews that wait for moderation are left out.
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
  - name: product_reviews
    physicalType: table
    description: One row for each review.
    properties:
      - name: review_id
        description: Identifies the review.
        logicalType: string
        physicalType: uuid
        required: true
        primaryKey: true
      - name: sku
        description: The product reviewed.
        logicalType: string
        physicalType: text
        required: true
        classification: public
      - name: stars
        description: Five is best.
        logicalType: integer
        physicalType: smallint
        required: true
        classification: public
        logicalTypeOptions: {minimum: 1, maximum: 5}
      - name: body
        description: What the buyer wrote.
        logicalType: string
        physicalType: text
        classification: public
        logicalTypeOptions: {maxLength: 5000}
      - name: published_at
        description: When it appeared on the site.
        logicalType: timestamp
        physicalType: timestamptz
        required: true
slaProperties:
  - {property: frequency, value: daily}
  - {property: retention, value: 5, unit: years}
customProperties:
  - property: changePolicy
    value: {noticeDays: 30, removeWhen: either}
