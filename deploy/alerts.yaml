# Prometheus rules. They expect a scrape job named forewarn. Send them somewhere that does not depend on Forewarn.
groups:
  - name: forewarn
    rules:
      - alert: ForewarnDown
        expr: absent(up{job="forewarn"} == 1)
        for: 2m
        annotations: {summary: "No web process answers /metrics, or the database is away."}
      - alert: ForewarnSweepStopped
        expr: forewarn_sweep_age_seconds > 300
        for: 2m
        annotations: {summary: "No escalation is going out. Check the workers, beat and Redis."}
      - alert: ForewarnSweepStepFailing
        expr: forewarn_sweep_failed_steps > 0
        for: 10m
        annotations: {summary: "A step of the sweep keeps failing. The worker's log names it."}
      - alert: ForewarnNoticesLate
        expr: forewarn_oldest_undelivered_notice_age_seconds > 1800
        annotations: {summary: "A notice has waited over half an hour. Open /deliveries/."}
      - alert: ForewarnFailuresUnhandled
        expr: forewarn_deliveries_in_trouble > 0
        for: 1d
        annotations: {summary: "Failed messages have waited a day for someone to retry or dismiss them."}
