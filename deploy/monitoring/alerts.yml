# Prometheus's rule_files takes this file. The limits are a starting point. Scrape at least once a minute.
# Several hubs, and a board's text file, may all tell of one board, so each rule takes "max by (board, twin)".
groups:
  - name: jetlag-boards
    rules:
      - record: jetlag:end_to_end_faults:ratio_rate10m
        # A frame that never came counts as a miss. A slow link takes the frames with misses first, so the share
        # would be too bad on a hub that gets less than half of a board's frames.
        expr: >
          max by (board, twin, kind, name) (
            (rate(jetlag_end_to_end_misses_total[10m]) + rate(jetlag_end_to_end_missing_total[10m]))
            / (rate(jetlag_end_to_end_seconds_count[10m]) + rate(jetlag_end_to_end_missing_total[10m]) > 0)
            unless on (instance, board, twin)
              sum without (kind, name) (rate(jetlag_end_to_end_seconds_count{kind="pipeline"}[10m]))
              < rate(jetlag_frames_total[10m]) / 2)
      - record: jetlag:totals_faults:ratio_rate10m
        # The totals of a board and of its chains come over any link. Release 1 has no missing frames.
        expr: >
          max by (board, twin) (
            (rate(jetlag_misses_total[10m]) + rate(jetlag_missing_total[10m]))
            / (rate(jetlag_frames_total[10m]) + rate(jetlag_missing_total[10m]))
            or rate(jetlag_misses_total[10m]) / rate(jetlag_frames_total[10m]))
          or max by (board, twin, kind, name) (label_replace(label_replace(
            (rate(jetlag_chain_misses_total[10m]) + rate(jetlag_chain_missing_total[10m]))
            / (rate(jetlag_chain_messages_total[10m]) + rate(jetlag_chain_missing_total[10m])),
            "name", "$1", "chain", "(.*)"), "kind", "chain", "", ""))
      - record: jetlag:silent
        # Only a text file has the first form, which also knows of what never started.
        expr: >
          max by (board, twin, kind, name) (
            jetlag_recent_silent == 1
            or rate(jetlag_end_to_end_missing_total[2m]) > bool 0 == 1
              and rate(jetlag_end_to_end_seconds_count[2m]) == 0)
      - record: jetlag:unheard:seconds
        expr: time() - max by (board, twin) (jetlag_last_contact_timestamp_seconds)
      - alert: JetlagBudgetMissed
        # Each pipeline and chain counts by itself, so a quick, clean one cannot hide another.
        expr: >
          (jetlag:end_to_end_faults:ratio_rate10m unless jetlag:silent) > 0.001
          or (jetlag:totals_faults:ratio_rate10m > 0.001
            unless on (board, twin) jetlag:end_to_end_faults:ratio_rate10m
            unless on (board, twin) jetlag:silent)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ with $labels.name }}{{ . }} on {{ end }}{{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} misses or drops {{ $value | humanizePercentage }} of its frames"
          description: The hub's page has the top cause, and jetlag top on the board the last one.
      - alert: JetlagPipelineSilent
        expr: jetlag:silent
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} makes no frames"
          description: It has stopped, hung or never started, or its recorder is stuck. On the board, jetlag top says which.
      - alert: JetlagRunInDoubt
        # A silence is a doubt too, and has its own alert.
        expr: >
          max by (board, twin) (jetlag_run_in_doubt) == 1 and jetlag:unheard:seconds < 600
          unless on (board, twin) jetlag:silent
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A run of {{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} is in doubt"
          description: A node crashed or hung, or some GPU work was not seen. The run's report says which.
      - alert: JetlagBoardSilent
        # A hub knows whether the agent has ended too. A text file has only the runs.
        expr: >
          jetlag:unheard:seconds > 600
          unless (max by (board, twin) (jetlag_board_ended) or max by (board, twin) (jetlag_run_ended)) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} has not been heard for {{ $value | humanizeDuration }}"
          description: It did not end in order. Once it is back, jetlag doctor says how its last boot ended.
      - alert: JetlagBoardHot
        expr: max by (board, twin) (jetlag_temperature_celsius) > 85 and jetlag:unheard:seconds < 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.board }}{{ with $labels.twin }} ({{ . }}){{ end }} is at {{ $value }} C"
          description: Check the fan and the airflow.
      - alert: JetlagBoardsShareAName
        expr: count by (board) (jetlag:unheard:seconds{twin!=""} < 600) > 1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $value }} boards are called {{ $labels.board }}"
          description: The hub counts them apart. To name each, set board in its agent's configuration.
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
        expr: max(jetlag_hub_pending_batches > 10000 and deriv(jetlag_hub_pending_batches[10m]) > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Batches come faster than the hub counts them
          description: Start another hub on the cluster.
      - alert: JetlagBatchesSetAside
        expr: max(increase(jetlag_hub_set_aside_batches_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: A board sends batches that the hub cannot read
          description: The hub's log names it. If the board's jetlag is newer, upgrade the hub.
