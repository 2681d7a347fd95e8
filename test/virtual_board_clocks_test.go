package test

import "testing"

// reboot shuts the board down in order, and switches it on again.
func (b *virtualBoard) reboot() {
	b.t.Helper()
	shown := len(b.console.String())
	must(b.keyboard.Write([]byte("systemctl poweroff\n")))
	b.awaitOnConsole(shown, "reboot: Power down")
	b.cutPower()
	b.boot()
}

func TestVirtualBoardKeepsAPersistedProfileUntilThePackageGoes(t *testing.T) {
	const floor = "/sys/class/devfreq/17000000.gpu/min_freq"
	// The board's clocks are plain files, which no boot resets. So nvpmodel's stand-in does, and takes its time.
	const nvpmodel = `[Service]\nType=oneshot\nExecStart=/bin/sh -c "sleep 3; echo 306000000 >` + floor + `"\n` +
		`[Install]\nWantedBy=multi-user.target\n`
	b := bootWithThePackage(t)
	b.sh("printf '" + nvpmodel + "' >/etc/systemd/system/nvpmodel.service; systemctl enable nvpmodel")
	b.show("jetlag clocks apply --gpu 612MHz --persist", "at each boot")

	// The first trial belongs to the console's session, and the second to the unit.
	for range 2 {
		b.reboot()
		b.sh("cat "+floor, "612000000")
		b.sh("systemctl status jetlag-clocks", "active (exited)", "clock-trial")
	}
	b.show("journalctl -b -o cat -u jetlag-clocks", "Applied gpu=612MHz, which is persisted")

	b.sh("dpkg -r jetlag")
	b.sh("cat "+floor, "306000000")
	b.sh("! ls -R /etc/systemd/system /var/lib/jetlag | grep -e jetlag-clocks -e persist.json")
	b.await("the trial's process has gone", func() bool {
		_, lives := b.try("grep -qx clock-trial /proc/*/comm")
		return !lives
	})
}
