# Larkspur Outfitters, a made-up shop for outdoor gear. Days count from the day on which the demo starts.

people:
  alex: Alex Moreau
  maya: Maya Lindqvist
  jonas: Jonas Weber
  elena: Elena Rossi
  noah: Noah Adeyemi
  priya: Priya Nair
  felix: Felix Brandt
  tomas: Tomás Ferreira
  ingrid: Ingrid Solberg
  samir: Samir Haddad

# The first member owns the team's contracts.
teams:
  checkout: {members: [maya, jonas], contracts: [orders, payments, refunds]}
  finance: {members: [elena, noah], contracts: [invoices]}
  growth: {members: [priya, felix], contracts: [customers, page-views, memberships]}
  fulfilment: {members: [tomas], contracts: [shipments, inventory]}
  merchandising: {members: [ingrid], contracts: [products, product-reviews]}
  risk: {members: [samir], contracts: [risk-scores]}

with_mailbox: [finance]  # every team has a Slack channel, and named people are emailed
in_git: [invoices, risk-scores, product-reviews]

# `reads` is what it subscribes to and reads, `queries` how often on a working day, and `stops` its last day with a field.
# `tags` are on its queries, `through` gives the view through which it reads a field, and `derived` other tables' columns.
consumers:
  revenue-dashboard:
    about: Daily revenue by channel and by buyer, on the wall in Finance.
    contact: noah
    kind: dashboard
    login: finance_ro
    tags: ["looker:dashboard=12"]
    queries: 46
    reads: {orders: [user_id, total_cents, channel, placed_at], refunds: [amount_cents]}
  ledger-sync:
    about: Posts payments and invoices to the accounting system each night.
    contact: elena
    kind: job
    login: ledger_sync
    queries: 4
    reads: {payments: [amount_cents, card_last4], invoices: [net_cents, vat_band]}
  month-end-close:
    about: Reconciles orders with invoices.
    contact: elena
    kind: job
    cadence: monthly
    login: close_ro
    queries: 18
    reads: {orders: [order_id, total_cents], invoices: [invoice_number, tax_cents]}
  vat-return:
    about: The quarterly tax return for each country that we ship to.
    contact: elena
    kind: job
    cadence: quarterly
    login: tax_ro
    queries: 0
    reads: {orders: [user_id, ship_country, total_cents]}
  fraud-model:
    about: Scores each order at checkout. Retrained nightly.
    contact: samir
    kind: model
    login: fraud_train
    queries: 12
    reads: {orders: [user_id, total_cents], payments: [card_last4, outcome]}
  chargeback-alerts:
    about: Warns when reversals rise for one card or one buyer.
    contact: samir
    kind: job
    login: risk_alerts
    queries: 24
    reads: {orders: [user_id, order_id], payments: [card_last4, outcome]}
    stops: {user_id: -16}
  review-queue:
    about: Orders that a person must look at before they ship.
    contact: samir
    kind: dashboard
    login: risk_review
    queries: 30
    reads: {risk-scores: [score, decision], customers: [phone]}
  crm-export:
    about: Copies orders to the email platform, whole.
    contact: felix
    kind: job
    login: crm_export
    queries: 6
    reads: {orders: ["*"], customers: [email, marketing_consent]}
  churn-model:
    about: Predicts which members will not renew.
    contact: priya
    kind: model
    cadence: weekly
    login: churn_train
    queries: 9
    reads: {memberships: [plan, is_trial], refunds: [amount_cents, reason]}
    stops: {is_trial: -48}
  funnel-dashboard:
    about: From the first page to the order, by device.
    contact: felix
    kind: dashboard
    login: growth_ro
    queries: 38
    reads: {page-views: [session_id, device, viewed_at]}
  attribution-model:
    about: Shares the credit for each order among the sites that sent the buyer.
    contact: priya
    kind: model
    cadence: weekly
    login: attribution
    queries: 14
    reads: {page-views: [referrer, viewed_at], orders: [total_cents]}
  sms-campaigns:
    about: Texts members when a sale opens.
    contact: felix
    kind: job
    cadence: weekly
    login: sms_sender
    queries: 3
    reads: {customers: [phone, marketing_consent]}
  delivery-tracker:
    about: Late parcels by carrier, for the support desk.
    contact: jonas
    kind: dashboard
    login: support_ro
    queries: 64
    reads: {shipments: [carrier_name, shipped_at, delivered_at]}
    through: {carrier_name: marts.late_parcels}
  freight-costs:
    about: Checks carriers' bills against what we shipped.
    contact: noah
    kind: job
    cadence: weekly
    login: freight_ro
    queries: 5
    reads: {shipments: [carrier_name, weight_grams]}
  pick-lists:
    about: Tells each depot what to pack next.
    contact: tomas
    kind: job
    login: depot_app
    queries: 96
    reads: {orders: [order_id, status], inventory: [on_hand, bin_code]}
  demand-forecast:
    about: Units that each depot will need over the next twelve weeks.
    contact: tomas
    kind: model
    login: forecast
    queries: 8
    reads: {inventory: [on_hand], products: [sku, department]}
    stops: {department: -45}
  range-planner:
    about: Margin and stock by category, for the buying meeting.
    contact: ingrid
    kind: dashboard
    login: buying_ro
    queries: 22
    reads: {products: [department, unit_cost_cents], inventory: [on_hand]}
  returns-report:
    about: Products that come back too often.
    contact: ingrid
    kind: dashboard
    login: returns_ro
    queries: 11
    reads: {refunds: [reason, agent_note], product-reviews: [stars]}
  search-ranking:
    about: Orders the results of the site's search.
    contact: ingrid
    kind: model
    cadence: monthly
    login: search_train
    queries: 0
    reads: {page-views: [url, viewed_at]}
  board-pack:
    about: The figures that go to the board.
    contact: elena
    kind: dashboard
    cadence: weekly
    login: board_ro
    queries: 7
    reads: {memberships: [is_trial, started_on], invoices: [net_cents]}
    derived: [bi.top_buyers.buyer_id]
  growth-dbt:
    about: Growth's dbt project, which builds the marts on buyers.
    contact: priya
    kind: job
    login: dbt_growth
    tags: ["dbt:model.larkspur.stg_orders"]
    queries: 2
    reads: {orders: [user_id, total_cents]}
  loyalty-dashboard:
    about: What each buyer has spent, for the loyalty scheme.
    contact: ingrid
    kind: dashboard
    login: loyalty_ro
    queries: 0
    reads: {}
    derived: [marts.buyer_value.buyer_id, marts.buyer_value.spent]

# Logins that nobody has registered.
strangers:
  etl_legacy: {queries: 2, reads: {orders: [user_id, order_id]}}
  tableau_extract: {queries: 1, reads: {invoices: [vat_band, net_cents]}}

# Each has logs for the contracts whose server has its name, but for its `gaps`, each from one day up to another.
sources:
  warehouse: {since: -75}
  events: {since: -75, gaps: [[-13, -9], [-3, -2]]}

# Nightly loads. `spoiled` gives the rows quarantined on a day, and `missed` the days with no load.
loads:
  orders: {rows: 18400, hour: 2.2, amount: total_cents, mean: 8650}
  payments:
    rows: 19900
    hour: 2.6
    amount: amount_cents
    mean: 8420
    breach: {field: outcome, rule: enum, message: "outcome is not one of captured, declined, reversed"}
    spoiled: {-8: 312}
  shipments:
    rows: 15200
    hour: 3.1
    amount: weight_grams
    mean: 1840
    breach: {field: weight_grams, rule: minimum, message: weight_grams is below the minimum of 1}
    spoiled: {-1: 1260, 0: 1188, 1: 1214}
  invoices: {rows: 17900, hour: 4.0, amount: net_cents, mean: 7200}
  products: {rows: 8400, hour: 0.8, amount: list_price_cents, mean: 6400}
  refunds: {rows: 940, hour: 2.9, amount: amount_cents, mean: 5900}
  inventory: {rows: 96000, hour: 1.4, amount: on_hand, mean: 37, missed: [-5]}
