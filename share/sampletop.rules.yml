# Example alerts on sampletop's metrics. Add this file to rule_files in prometheus.yml.
groups:
  - name: sampletop
    rules:
      - alert: SampletopDisagreement
        expr: avg_over_time(sampletop_cpu_disagrees[5m]) > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "/proc/stat and sampling disagree on CPU {{ $labels.cpu }} of {{ $labels.instance }}"
          description: "sampletop --view compare names the cause and the task."
      - alert: SampletopIPIStorm
        expr: sum by (instance, cpu) (rate(sampletop_ipi_entries_total[2m])) > 20000
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "CPU {{ $labels.cpu }} of {{ $labels.instance }} takes over 20,000 IPIs a second"
          description: "sampletop --view ipi names the sender."
      - alert: SampletopIsolatedCPUHit
        expr: increase(sampletop_isolated_hits_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "An isolated CPU of {{ $labels.instance }} was interrupted"
          description: "sampletop --view ipi lists the hits while it runs."
      - alert: SampletopRingLoss
        expr: increase(sampletop_ring_dropped_total[5m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.kind }} ring {{ $labels.name }} on {{ $labels.instance }} is dropping events"
          description: "sampletop --view drops says what would help."
      - alert: SampletopStale
        expr: time() - sampletop_last_frame_timestamp_seconds > 120
        labels:
          severity: warning
        annotations:
          summary: "sampletop on {{ $labels.instance }} has stopped writing its metrics"
          description: "Its last values are still being scraped. See journalctl -u sampletop, or delete its textfile if it was stopped for good."
