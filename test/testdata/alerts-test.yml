rule_files: [../../deploy/monitoring/alerts.yml]
tests:
  # These boards have only their totals, as with release 1 or beyond the limits.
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
      - {series: 'jetlag_last_contact_timestamp_seconds{board="killed"}', values: 0+0x40}
      - {series: 'jetlag_run_ended{board="killed"}', values: 1+0x40}
      - {series: 'jetlag_board_ended{board="killed"}', values: 0+0x40}
      - {series: 'jetlag_last_contact_timestamp_seconds{board="probed"}', values: 0+0x40}
      - {series: 'jetlag_board_ended{board="probed"}', values: 1+0x40}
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
          - {labels: '{alertname="JetlagBudgetMissed", board="robot"}', value: 2}
          - {labels: '{alertname="JetlagRunInDoubt", board="bad"}', value: 1}
          - {labels: '{alertname="JetlagBoardHot", board="bad"}', value: 1}
          - {labels: '{alertname="JetlagBoardSilent", board="gone"}', value: 1}
          - {labels: '{alertname="JetlagBoardSilent", board="half"}', value: 1}
          - {labels: '{alertname="JetlagBoardSilent", board="killed"}', value: 1}
          - {labels: '{alertname="JetlagBoardsShareAName", board="pair"}', value: 1}
          - {labels: '{alertname="JetlagHubCannotStore"}', value: 1}
  # One fault is one alert, whoever tells of it.
  - interval: 1m
    input_series:
      # It falls silent after ten minutes, which its hub and its text file both show.
      - {series: 'jetlag_end_to_end_seconds_count{instance="hub", board="mute", kind="pipeline", name="detector"}', values: 0+1800x10 18000+0x29}
      - {series: 'jetlag_end_to_end_misses_total{instance="hub", board="mute", kind="pipeline", name="detector"}', values: 0+0x40}
      - {series: 'jetlag_end_to_end_missing_total{instance="hub", board="mute", kind="pipeline", name="detector"}', values: 0+0x10 1800+1800x29}
      - {series: 'jetlag_run_in_doubt{instance="hub", board="mute"}', values: 0+0x10 1+0x29}
      - {series: 'jetlag_last_contact_timestamp_seconds{instance="hub", board="mute"}', values: 0+60x40}
      - {series: 'jetlag_end_to_end_seconds_count{instance="node", board="mute", kind="pipeline", name="detector"}', values: 0+1800x10 18000+0x29}
      - {series: 'jetlag_end_to_end_misses_total{instance="node", board="mute", kind="pipeline", name="detector"}', values: 0+0x40}
      - {series: 'jetlag_end_to_end_missing_total{instance="node", board="mute", kind="pipeline", name="detector"}', values: 0+0x10 1800+1800x29}
      - {series: 'jetlag_run_in_doubt{instance="node", board="mute"}', values: 0+0x10 1+0x29}
      - {series: 'jetlag_last_contact_timestamp_seconds{instance="node", board="mute"}', values: 0+60x40}
      - {series: 'jetlag_recent_silent{instance="node", board="mute", kind="pipeline", name="detector"}', values: 0+0x10 1+0x29}
      # One of two twins falls silent, with no text file.
      - {series: 'jetlag_end_to_end_seconds_count{instance="hub", board="pair", twin="1", kind="pipeline", name="detector"}', values: 0+1800x10 18000+0x29}
      - {series: 'jetlag_end_to_end_misses_total{instance="hub", board="pair", twin="1", kind="pipeline", name="detector"}', values: 0+0x40}
      - {series: 'jetlag_end_to_end_missing_total{instance="hub", board="pair", twin="1", kind="pipeline", name="detector"}', values: 0+0x10 1800+1800x29}
      - {series: 'jetlag_end_to_end_seconds_count{instance="hub", board="pair", twin="2", kind="pipeline", name="detector"}', values: 0+1800x40}
      - {series: 'jetlag_end_to_end_misses_total{instance="hub", board="pair", twin="2", kind="pipeline", name="detector"}', values: 0+0x40}
      - {series: 'jetlag_end_to_end_missing_total{instance="hub", board="pair", twin="2", kind="pipeline", name="detector"}', values: 0+0x40}
      # Their links take only the batches with misses. The first is within its limit, and the second is not.
      - {series: 'jetlag_end_to_end_seconds_count{instance="hub", board="far", kind="pipeline", name="detector"}', values: 0+1000x40}
      - {series: 'jetlag_end_to_end_misses_total{instance="hub", board="far", kind="pipeline", name="detector"}', values: 0+6x40}
      - {series: 'jetlag_end_to_end_missing_total{instance="hub", board="far", kind="pipeline", name="detector"}', values: 0+0x40}
      - {series: 'jetlag_frames_total{instance="hub", board="far"}', values: 0+60000x40}
      - {series: 'jetlag_misses_total{instance="hub", board="far"}', values: 0+6x40}
      - {series: 'jetlag_end_to_end_seconds_count{instance="hub", board="far-and-bad", kind="pipeline", name="detector"}', values: 0+10000x40}
      - {series: 'jetlag_end_to_end_misses_total{instance="hub", board="far-and-bad", kind="pipeline", name="detector"}', values: 0+600x40}
      - {series: 'jetlag_end_to_end_missing_total{instance="hub", board="far-and-bad", kind="pipeline", name="detector"}', values: 0+0x40}
      - {series: 'jetlag_frames_total{instance="hub", board="far-and-bad"}', values: 0+60000x40}
      - {series: 'jetlag_misses_total{instance="hub", board="far-and-bad"}', values: 0+600x40}
    promql_expr_test:
      - expr: count by (alertname, board, twin, name) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="JetlagPipelineSilent", board="mute", name="detector"}', value: 1}
          - {labels: '{alertname="JetlagPipelineSilent", board="pair", twin="1", name="detector"}', value: 1}
          - {labels: '{alertname="JetlagBudgetMissed", board="far-and-bad"}', value: 1}
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing", board=~"mute|pair|far"}[40m]))
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="JetlagPipelineSilent"}', value: 2}
