# Turns a scrape into a table of MB/s for each port.
function label(key) {
  return match($0, "[{,]" key "=\"[^\"]*") ? substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3) : ""
}
/^pciemon_dma_read_bytes_per_second/ { ports[++count] = label("port"); to_device[label("port")] = $NF / 1e6 }
/^pciemon_dma_write_bytes_per_second/ { from_device[label("port")] = $NF / 1e6 }
/^pciemon_port_info/ { name[label("port")] = label("name") }
END {
  if (count) printf "%-20s %-14s %16s %18s\n", "PORT", "NAME", "MB/s TO DEVICE", "MB/s FROM DEVICE"
  for (i = 1; i <= count; i++) {
    printf "%-20s %-14s %16.1f %18.1f\n", ports[i], name[ports[i]], to_device[ports[i]], from_device[ports[i]]
  }
}
