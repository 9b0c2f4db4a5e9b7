# promtool test rules ergtop.rules.test.yml
rule_files: [ergtop.rules.yml]
evaluation_interval: 1m

tests:
  - name: a node that stays down, but not one that misses a scrape, nor another job's
    interval: 1m
    input_series:
      - {series: 'up{job="ergtop",instance="a"}', values: 1 0 0 0 0}
      - {series: 'up{job="ergtop",instance="b"}', values: 1 1 1 1 0}
      - {series: 'up{job="other",instance="c"}', values: 0x4}
    alert_rule_test:
      - alertname: ErgtopNodeDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: ergtop, instance: a}
            exp_annotations: {summary: a gives no figures}

  - name: a driver that will not start
    interval: 1m
    input_series:
      - {series: 'ergtop_driver_broken{instance="a"}', values: 1x6}
      - {series: 'ergtop_driver_broken{instance="b"}', values: 0x6}
    alert_rule_test:
      - alertname: ErgtopDriverBroken
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: The GPU driver of a will not start}

  - name: a GPU that stalls and is then lost, but not one that sleeps
    interval: 1m
    input_series:
      - {series: 'ergtop_gpu_state{instance="a",gpu="0",uuid="u",state="stalled"}', values: 1 stale}
      - {series: 'ergtop_gpu_state{instance="a",gpu="0",state="lost"}', values: _ 1}
      - {series: 'ergtop_gpu_state{instance="a",gpu="1",state="asleep"}', values: 1 1}
    alert_rule_test:
      - alertname: ErgtopGpuNotAnswering
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, gpu: "0"}
            exp_annotations: {summary: "GPU 0 of a is lost, stalled or failed"}

  - name: a first Xid, for 15 minutes, on a node whose clock is wrong
    interval: 1m
    input_series:
      - {series: 'ergtop_frame_timestamp_seconds{instance="a"}', values: 50000+60x20}
      - {series: 'ergtop_xid_last_timestamp_seconds{instance="a",gpu="0",code="79"}', values: _ 50050x19}
      - {series: 'ergtop_xid_info{instance="a",gpu="0",code="79",meaning="off the bus"}', values: _ 1x19}
    alert_rule_test:
      - alertname: ErgtopXid
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, gpu: "0", code: "79", meaning: off the bus}
            exp_annotations: {summary: "GPU 0 of a reported Xid 79: off the bus"}
      - {alertname: ErgtopXid, eval_time: 17m, exp_alerts: []}

  - name: uncorrected memory errors
    interval: 1m
    input_series:
      - {series: 'ergtop_gpu_ecc_uncorrected_errors_total{instance="a",gpu="0"}', values: 0 2}
    alert_rule_test:
      - {alertname: ErgtopUncorrectedEcc, eval_time: 0m, exp_alerts: []}
      - alertname: ErgtopUncorrectedEcc
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, gpu: "0"}
            exp_annotations: {summary: "GPU 0 of a has uncorrected memory errors: 2"}

  - name: a GPU that is slowed on and off, but not one that was for a moment
    interval: 1m
    input_series:
      - {series: 'ergtop_frame_timestamp_seconds{instance="a"}', values: 0+60x10}
      - {series: 'ergtop_gpu_activity{instance="a",gpu="0",activity="slow"}', values: 1 1 stale 1 1 stale 1 1 stale 1 1}
      - {series: 'ergtop_gpu_activity{instance="a",gpu="1",activity="slow"}', values: _ _ 1 stale}
    alert_rule_test:
      - alertname: ErgtopGpuSlowed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, gpu: "0", activity: slow}
            exp_annotations: {summary: Heat or the hardware slows GPU 0 of a}

  - name: a GPU held for hours, but not one busy for as long, nor one just left
    interval: 1m
    input_series:
      - {series: 'ergtop_gpu_activity{instance="a",gpu="0",activity="held"}', values: "1"}
      - {series: 'ergtop_gpu_activity_seconds{instance="a",gpu="0"}', values: "9000"}
      - {series: 'ergtop_gpu_activity{instance="a",gpu="1",activity="busy"}', values: "1"}
      - {series: 'ergtop_gpu_activity_seconds{instance="a",gpu="1"}', values: "9000"}
      - {series: 'ergtop_gpu_activity{instance="a",gpu="2",activity="held"}', values: "1"}
      - {series: 'ergtop_gpu_activity_seconds{instance="a",gpu="2"}', values: "600"}
    alert_rule_test:
      - alertname: ErgtopGpuHeldIdle
        eval_time: 0m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, gpu: "0"}
            exp_annotations: {summary: GPU 0 of a has been held without work for 2h 30m 0s}
