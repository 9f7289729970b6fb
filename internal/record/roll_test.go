package record

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestTheProgressOfARollOpensWhole(t *testing.T) {
	sample := configMapsIn(t, "testdata/roll-v1.yaml")[0]

	roll, err := DecodeRoll(sample)

	if err != nil {
		t.Fatal(err)
	}
	if got := roll.ConfigMap().Data[rollKey]; got != strings.TrimSpace(sample.Data[rollKey]) {
		t.Errorf("it loses something when it is read and written:\n%s", got)
	}
	if !slices.Equal(roll.Unfinished(), []string{"app-1", "app-2", "app-3"}) || roll.Out[0].Command != CommandFailed {
		t.Errorf("got %+v", roll)
	}
}

func TestProgressThatCannotBeTrustedIsRefused(t *testing.T) {
	for _, tc := range []struct{ from, to, says string }{
		{`"formatVersion":1`, `"formatVersion":2,"out":7`, "newer drainguard"},
		{`"pool apps"`, `"pool db"`, "delete it"},
		{`"out":[`, `"out":[null,`, "is damaged"},
		{`{`, ``, "is damaged"},
	} {
		sample := configMapsIn(t, "testdata/roll-v1.yaml")[0]
		sample.Data[rollKey] = strings.Replace(sample.Data[rollKey], tc.from, tc.to, 1)

		_, err := DecodeRoll(sample)

		if _, is := errors.AsType[*UnreadableError](err); !is || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("with %s: got %v", tc.to, err)
		}
	}
}
