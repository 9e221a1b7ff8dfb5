"""One contract in the layouts that people use."""

import json

from governance.engine.formats.yaml_io import load_yaml

BLOCK = """\
# Orders, as Checkout publishes them.
apiVersion: v3.2.0
kind: DataContract
id: orders
version: 1.0.0   # bumped by hand
schema:
    -   name: orders
        properties:
            -   name: id
                logicalType: string
                required: yes

            # Who bought it.
            -   name: user_id  # legacy
                id: buyer
                physicalName: USER_ID
                logicalType: string
                required: true
                unique: true
            -   {name: country,   logicalType: string, enum: [{value: NO}, {value: 1.10}, {value: 012}]}
            -   name: lines
                description: |
                    One for each product.
                logicalType: array
                items:
                    logicalType: object
                    properties:
                    - name: sku
                      logicalType: string
slaProperties:
- {property: latency, value: 4, unit: h, element: orders.user_id}
# The end.
"""
ANCHORED = """\
apiVersion: v3.2.0
kind: DataContract
id: orders
version: 1.0.0
# Who bought it.
schema:
  - name: orders
    properties: &all
      - &text {name: id, logicalType: string, required: true}
      - <<: *text
        name: user_id
      - {<<: *text, name: country}
      - name: lines
        logicalType: array
        items: {logicalType: object, properties: [{name: sku, logicalType: string}]}
  - name: archive
    properties: *all
"""
LAYOUTS = {
    "block": BLOCK,
    "columns": BLOCK.replace("properties:", "columns:"),
    "anchored": ANCHORED,
    "json": json.dumps(load_yaml(BLOCK), indent=2),
    "compact json": json.dumps(load_yaml(BLOCK)),
    "windows": "\ufeff" + BLOCK.replace("\n", "\r\n").replace("Checkout", "Zoë 🛒"),
}
USER_ID, ACCOUNT_ID, SKU = ("orders", "user_id"), ("orders", "account_id"), ("orders", "lines", "[]", "sku")
