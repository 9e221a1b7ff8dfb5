apiVersion: v3.2.0
kind: DataContract
id: page-views
name: Page views
version: 1.6.0
status: active
domain: Growth
description:
  purpose: "Pages seen on the site and in the app, for funnels and attribution."
  limitations: Only visitors who accepted analytics. Known bots are removed.
team:
  name: Growth
  members:
    - {username: priya@larkspur.example, role: owner}
servers:
  - server: events
    type: postgres
    environment: prod
    host: events.larkspur.example
    port: 5432
    database: analytics
    schema: events
schema:
  - name: page_views
    physicalType: table
    description: One row for each page shown.
    properties:
      - name: view_id
        description: Identifies the view.
        logicalType: string
        physicalType: uuid
        required: true
        primaryKey: true
      - name: session_id
        description: Ends after 30 minutes without activity.
        logicalType: string
        physicalType: uuid
        required: true
        classification: confidential
      - name: url
        description: "The address, without its query string."
        logicalType: string
        physicalType: text
        required: true
        logicalTypeOptions: {maxLength: 2048}
      - name: referrer
        description: The site that the visitor came from.
        logicalType: string
        physicalType: text
        logicalTypeOptions: {maxLength: 2048}
      - name: device
        description: Worked out from the user agent.
        logicalType: string
        physicalType: text
        enum: [{value: desktop}, {value: phone}, {value: tablet}]
      - name: viewed_at
        description: "When it was shown, in milliseconds since 1970."
        logicalType: integer
        physicalType: bigint
        required: true
slaProperties:
  - {property: frequency, value: daily}
  - {property: retention, value: 13, unit: months}
