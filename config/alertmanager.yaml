# An example Alertmanager configuration. Every alert has the labels component="pcie", a severity, and a category:
# fault, saturation, usage or monitoring. Most also have the class of their device. Show the annotations description and
# holder in your messages.
route:
  receiver: tickets
  group_by: [alertname, instance]
  routes:
    - matchers: [component="pcie", severity="critical"]
      receiver: pager
    # Under-use is a matter for planning, and a message every few days says enough.
    - matchers: [component="pcie", 'severity=~"info|notice"']
      receiver: digest
      group_by: [alertname]
      group_interval: 12h
      repeat_interval: 5d

# Add your own integrations to these.
receivers:
  - name: pager
  - name: tickets
  - name: digest

# Each cause hides its consequences.
inhibit_rules:
  - source_matchers: ['alertname=~"PcieDaemonDown|PcieTextfileStale"']
    target_matchers: [component="pcie", 'alertname!~"PcieDaemonDown|PcieTextfileStale"']
    equal: [instance]
  - source_matchers: [alertname="PcieCountersDown"]
    target_matchers: ['alertname=~"PcieCoverageLow|PcieTrafficLeftOut"']
    equal: [instance]
  - source_matchers: ['alertname="PcieLinkDown"']
    target_matchers: ['alertname=~"PcieLinkErrors|PcieLinkNarrowed|PcieLinkSlowWhileBusy"']
    equal: [instance, address]
  - source_matchers: ['alertname=~"PcieLinkNarrowed|PcieLinkSlowWhileBusy"']
    target_matchers: ['alertname=~"PcieLinkSaturated|PcieDeviceBehindPeers"']
    equal: [instance, port]
  - source_matchers: ['alertname=~"PcieMappingContradicted|PcieTrafficLeftOut"']
    target_matchers: [category="usage"]
    equal: [instance, port]
  - source_matchers: ['alertname=~"PcieLinkUnderutilized|PcieDeviceBehindPeers"']
    target_matchers: [alertname="PcieLinkOversized"]
    equal: [instance, port]
