# Paths are relative to this file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - ergtop.rules.yml

scrape_configs:
  # ErgtopNodeDown looks for this job's name.
  - job_name: ergtop
    authorization:
      credentials_file: ergtop-token
    static_configs:
      - targets: ["127.0.0.1:5050"] # list your machines here

    # For the DaemonSet, put this in place of static_configs. A node then keeps its name when its
    # pod is replaced.
    # kubernetes_sd_configs:
    #   - role: pod
    #     namespaces: {names: [ergtop]}
    #     selectors: [{role: pod, label: app.kubernetes.io/name=ergtop}]
    # relabel_configs:
    #   - {source_labels: [__meta_kubernetes_pod_node_name], target_label: instance}
