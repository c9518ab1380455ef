package blocks

import "testing"

func TestBackupDestinations(t *testing.T) {
	for text, want := range map[string]string{
		"s3://backups/main/": "s3://backups/main", "S3://backups": "s3://backups",
		"/srv//etcd backups/": "/srv/etcd backups",
		"":                    "", "backups": "", "~/backups": "", "/": "", "/srv/..": "", "/srv/a\nb": "",
		`/srv/"a"`:     "",
		"gs://backups": "", "s3://key:secret@backups": "",
	} {
		if got, err := parseBackupDestination(text); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}
