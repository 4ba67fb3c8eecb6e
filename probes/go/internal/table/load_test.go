package table

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABadTableIsRefusedWithItsFault(t *testing.T) {
	for text, fault := range map[string]string{
		`[`:                      "is no table",
		`{"nodes": []}`:          "nodes: the table has none",
		`{"lock_thread": "yes"}`: "lock_thread",
		`{"nodes": [{"name": "a", "callbacks": [{"publish": [0]}]}]}`:    "node a: publish names endpoint 0 of 0",
		`{"nodes": [{"name": "a", "callbacks": [{"triggers": [-1]}]}]}`:  "triggers names endpoint -1",
		`{"nodes": [{"name": "a", "clients": [{"carrier": "topics"}]}]}`: "publisher names endpoint 0",
		`{"nodes": [{"name": "a", "servers": [{"callback": 2}]}]}`:       "callback names endpoint 2",
	} {
		path := filepath.Join(t.TempDir(), "table.json")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}
