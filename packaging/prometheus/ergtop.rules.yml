groups:
  - name: ergtop
    rules:
      - alert: ErgtopNodeDown
        expr: up{job="ergtop"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gives no figures"

      - alert: ErgtopDriverBroken
        expr: ergtop_driver_broken == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The GPU driver of {{ $labels.instance }} will not start"

      # Without `state`, a GPU that goes from one to another stays one alert.
      - alert: ErgtopGpuNotAnswering
        expr: max without (state, uuid) (ergtop_gpu_state{state=~"lost|stalled|failed"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} is lost, stalled or failed"

      # A code's counter first appears at 1, which increase() would miss. Both times are the node's.
      - alert: ErgtopXid
        expr: |
          ergtop_xid_info and ignoring (meaning) (
            ergtop_frame_timestamp_seconds - ignoring (gpu, code) group_right ()
            ergtop_xid_last_timestamp_seconds < 900
          )
        labels: {severity: warning}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} reported Xid {{ $labels.code }}{{ with $labels.meaning }}: {{ . }}{{ end }}"

      # It lasts until the GPU is reset or the driver is loaded again.
      - alert: ErgtopUncorrectedEcc
        expr: ergtop_gpu_ecc_uncorrected_errors_total > 0
        labels: {severity: critical}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} has uncorrected memory errors: {{ $value }}"

      # A hot GPU is slowed on and off, so this asks for half of the last 10 minutes.
      - alert: ErgtopGpuSlowed
        expr: |
          count_over_time(ergtop_gpu_activity{activity="slow"}[10m])
            / ignoring (activity, gpu, uuid) group_left ()
          count_over_time(ergtop_frame_timestamp_seconds[10m]) >= 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Heat or the hardware slows GPU {{ $labels.gpu }} of {{ $labels.instance }}"

      - alert: ErgtopGpuHeldIdle
        expr: |
          ergtop_gpu_activity_seconds > 2 * 3600
            and ignoring (activity) ergtop_gpu_activity{activity="held"}
        labels: {severity: info}
        annotations:
          summary: "GPU {{ $labels.gpu }} of {{ $labels.instance }} has been held without work for {{ $value | humanizeDuration }}"
