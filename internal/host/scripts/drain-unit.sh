# A restart and not a stop, so that the member comes back by itself if the apply dies before it has removed it.
said=$(systemctl try-restart --no-block "$unit" 2>&1) || fail "$said"
