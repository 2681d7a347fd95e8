rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'jetlag_frames_total{board="bad"}', values: 0+60000x40}
      - {series: 'jetlag_misses_total{board="bad"}', values: 0+600x40}
      - {series: 'jetlag_frames_total{board="good"}', values: 0+60000x40}
      - {series: 'jetlag_misses_total{board="good"}', values: 0+6x40}
      - {series: 'jetlag_missing_total{board="good"}', values: 0+6x40}
      - {series: 'jetlag_chain_messages_total{board="good", chain="held"}', values: 0+1800x40}
      - {series: 'jetlag_chain_misses_total{board="good", chain="held"}', values: 0+1x40}
      - {series: 'jetlag_chain_missing_total{board="good", chain="held"}', values: 0+0x40}
      - {series: 'jetlag_chain_messages_total{board="robot", chain="slow"}', values: 0+1800x40}
      - {series: 'jetlag_chain_misses_total{board="robot", chain="slow"}', values: 0+9x40}
      - {series: 'jetlag_chain_missing_total{board="robot", chain="slow"}', values: 0+0x40}
      - {series: 'jetlag_chain_messages_total{board="robot", chain="dead"}', values: 50+0x40}
      - {series: 'jetlag_chain_misses_total{board="robot", chain="dead"}', values: 0+0x40}
      - {series: 'jetlag_chain_missing_total{board="robot", chain="dead"}', values: 0+1800x40}
      - {series: 'jetlag_run_in_doubt{board="good"}', values: 0+0x40}
      - {series: 'jetlag_frames_total{board="starved"}', values: 900+0x40}
      - {series: 'jetlag_misses_total{board="starved"}', values: 0+0x40}
      - {series: 'jetlag_missing_total{board="starved"}', values: 0+1800x40}
      - {series: 'jetlag_run_in_doubt{board="bad"}', values: 1+0x40}
      - {series: 'jetlag_run_in_doubt{board="gone"}', values: 1+0x40}
      - {series: 'jetlag_last_contact_timestamp_seconds{board="bad"}', values: 0+60x40}
      - {series: 'jetlag_last_contact_timestamp_seconds{board="gone"}', values: 0+0x40}
      - {series: 'jetlag_last_contact_timestamp_seconds{board="stopped"}', values: 0+0x40}
      - {series: 'jetlag_run_ended{board="stopped"}', values: 1+0x40}
      - {series: 'jetlag_temperature_celsius{board="bad"}', values: 90+0x40}
      - {series: 'jetlag_temperature_celsius{board="gone"}', values: 90+0x40}
      - {series: 'jetlag_last_contact_timestamp_seconds{board="pair", twin="1"}', values: 0+60x40}
      - {series: 'jetlag_last_contact_timestamp_seconds{board="pair", twin="2"}', values: 0+60x40}
      - {series: 'jetlag_last_contact_timestamp_seconds{board="half", twin="1"}', values: 0+0x40}
      - {series: 'jetlag_last_contact_timestamp_seconds{board="half", twin="2"}', values: 0+60x40}
      - {series: 'jetlag_run_ended{board="half", twin="2"}', values: 1+0x40}
      - {series: 'jetlag_hub_storing', values: 1+0x20 0+0x20}
      - {series: 'jetlag_hub_broker_connected', values: 1+0x40}
    promql_expr_test:
      - expr: count by (alertname, board) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="JetlagBudgetMissed", board="bad"}', value: 1}
          - {labels: '{alertname="JetlagBudgetMissed", board="starved"}', value: 1}
          - {labels: '{alertname="JetlagChainBudgetMissed", board="robot"}', value: 2}
          - {labels: '{alertname="JetlagRunInDoubt", board="bad"}', value: 1}
          - {labels: '{alertname="JetlagBoardHot", board="bad"}', value: 1}
          - {labels: '{alertname="JetlagBoardSilent", board="gone"}', value: 1}
          - {labels: '{alertname="JetlagBoardSilent", board="half"}', value: 1}
          - {labels: '{alertname="JetlagBoardsShareAName", board="pair"}', value: 1}
          - {labels: '{alertname="JetlagHubCannotStore"}', value: 1}
