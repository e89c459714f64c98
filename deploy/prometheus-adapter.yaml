# Values for prometheus-adapter's Helm chart: for each pod, the mean wait in its slowest queue.
rules:
  custom:
    - seriesQuery: 'nv_inference_queue_duration_us{namespace!="",pod!=""}'
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name: {matches: "^.*$", as: sublink_queue_seconds}
      # The clamp makes an idle model's wait 0, where it would be 0 / 0.
      metricsQuery: >-
        max by (<<.GroupBy>>) (
        rate(nv_inference_queue_duration_us{<<.LabelMatchers>>}[1m])
        / clamp_min(rate(nv_inference_request_success{<<.LabelMatchers>>}[1m]), 1)
        ) / 1e6
