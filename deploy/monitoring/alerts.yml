# Prometheus's rule_files takes this file. The limits are a starting point.
groups:
  - name: jetlag-boards
    rules:
      - alert: JetlagBudgetMissed
        # A frame that never came counts as a miss. The second form serves a board that does not report those.
        expr: >
          (rate(jetlag_misses_total[10m]) + rate(jetlag_missing_total[10m]))
          / (rate(jetlag_frames_total[10m]) + rate(jetlag_missing_total[10m])) > 0.001
          or rate(jetlag_misses_total[10m]) / rate(jetlag_frames_total[10m]) > 0.001
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} misses {{ $value | humanizePercentage }} of its frames"
          description: The hub's page has the top cause, and each run's report.
      - alert: JetlagChainBudgetMissed
        expr: >
          (rate(jetlag_chain_misses_total[10m]) + rate(jetlag_chain_missing_total[10m]))
          / (rate(jetlag_chain_messages_total[10m]) + rate(jetlag_chain_missing_total[10m])) > 0.001
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.chain }} on {{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} misses {{ $value | humanizePercentage }} of its messages"
          description: The hub's page has the hop that grew, and the run's report its cause.
      - alert: JetlagRunInDoubt
        expr: jetlag_run_in_doubt == 1 and on (board, twin) time() - jetlag_last_contact_timestamp_seconds < 600
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The latest run of {{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} is in doubt"
          description: A node crashed or hung, or some GPU work was not seen. The run's report says which.
      - alert: JetlagBoardSilent
        expr: time() - jetlag_last_contact_timestamp_seconds > 600 unless on (board, twin) jetlag_run_ended == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} has not been heard for {{ $value | humanizeDuration }}"
          description: Its last run did not end in order. Once it is back, jetlag doctor says how its last boot ended.
      - alert: JetlagBoardHot
        expr: jetlag_temperature_celsius > 85 and on (board, twin) time() - jetlag_last_contact_timestamp_seconds < 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} is at {{ $value }} C"
          description: Check the fan and the airflow.
      - alert: JetlagBoardsShareAName
        expr: count by (board) (max by (board, twin) (jetlag_last_contact_timestamp_seconds) > time() - 600) > 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} boards are called {{ $labels.board }}"
          description: The hub counts them apart. To name each, set board in its agent's configuration.
      - alert: JetlagPipelineMisses
        # An agent's textfile has each pipeline and chain by itself, so a quick, clean one cannot hide another.
        expr: jetlag_recent_fault_ratio > 0.001
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.board }} misses {{ $value | humanizePercentage }} of its frames"
          description: On the board, jetlag top has the last cause.
      - alert: JetlagPipelineSilent
        expr: jetlag_recent_silent == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.board }} makes no frames"
          description: It has stopped, hung or never started, or its recorder is stuck. On the board, jetlag top says which.
      - alert: JetlagAgentCannotRecord
        expr: jetlag_agent_recording == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The agent of {{ $labels.board }} cannot write to its spool"
          description: On the board, jetlag remote agent status says why.
  - name: jetlag-hub
    rules:
      - alert: JetlagHubLostBroker
        expr: jetlag_hub_broker_connected == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The hub does not reach its broker
          description: Boards keep their batches meanwhile. Check that most of the cluster's servers are up.
      - alert: JetlagHubCannotStore
        expr: jetlag_hub_storing == 0 and jetlag_hub_broker_connected == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The hub takes no batches
          description: Its disk is full or fails, as /api/health says. Boards keep their batches, and the hub goes on once it has room.
      - alert: JetlagHubFallsBehind
        expr: jetlag_hub_pending_batches > 10000 and deriv(jetlag_hub_pending_batches[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Batches come faster than the hub counts them
          description: Start another hub on the cluster.
      - alert: JetlagBatchesSetAside
        expr: increase(jetlag_hub_set_aside_batches_total[1h]) > 0
        labels: {severity: info}
        annotations:
          summary: A board sends batches that the hub cannot read
          description: The hub's log names it. If the board's jetlag is newer, upgrade the hub.
