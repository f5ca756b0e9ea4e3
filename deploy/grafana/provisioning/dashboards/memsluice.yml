apiVersion: 1
providers:
  - name: memsluice
    folder: memsluice
    type: file
    options:
      path: /etc/grafana/dashboards
