# Turns two scrapes, taken `seconds` apart, into a table of MB/s for each port and for each device with counters of its own.
function label(key) {
  return match($0, "[{,]" key "=\"[^\"]*") ? substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3) : ""
}
/^pciemon_dma_read_bytes_per_second/ {
  if (!(label("port") in to_device)) ports[++port_count] = label("port")
  to_device[label("port")] = $NF / 1e6
}
/^pciemon_dma_write_bytes_per_second/ { from_device[label("port")] = $NF / 1e6 }
/^pciemon_port_info/ { port_name[label("port")] = label("name") }
/^pciemon_device_info/ { device_name[label("address")] = label("name") }
/^pciemon_device_bytes_total/ {
  if ($1 in first_total) {
    if (!(label("address") in is_listed)) is_listed[devices[++device_count] = label("address")] = 1
    own[label("address"), label("direction")] += ($NF - first_total[$1]) / seconds / 1e6
  }
  first_total[$1] = $NF
}
END {
  heading = "%-20s %-14s %16s %18s\n"
  row = "%-20s %-14s %16.1f %18.1f\n"
  if (port_count) printf heading, "PORT", "NAME", "MB/s TO DEVICE", "MB/s FROM DEVICE"
  for (i = 1; i <= port_count; i++) printf row, ports[i], port_name[ports[i]], to_device[ports[i]], from_device[ports[i]]
  if (device_count) printf "\nBy the devices' own counts:\n" heading, "DEVICE", "NAME", "MB/s TO DEVICE", "MB/s FROM DEVICE"
  for (i = 1; i <= device_count; i++) {
    printf row, devices[i], device_name[devices[i]], own[devices[i], "to_device"], own[devices[i], "from_device"]
  }
}
