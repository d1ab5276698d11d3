package channels

import "testing"

func TestParse(t *testing.T) {
	const all = 1<<32 - 1
	for list, want := range map[string]Set{
		"none":                    {},
		"all":                     {all, all, all, all, all, all},
		"0-31":                    {all, all, all, all, all, all},
		"0, 2-3":                  {13, 13, 13, 13, 13, 13},
		"ordered:31,latest":       {1 << 31, 0, 0, 0, 0, all},
		"sequenced:1, unreliable": {0, 0, 2, all, 2, 0},
	} {
		if got, err := Parse(list); err != nil || got != want {
			t.Errorf("%q gave %v, %v", list, got, err)
		}
	}
	for _, list := range []string{"", "32", "-1", "3-2", "1,", "ordered:", "fast:1", "reliable:1", "1:2", "none,1"} {
		if _, err := Parse(list); err == nil {
			t.Errorf("%q was accepted", list)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("0-3,latest,ordered:5")
	f.Fuzz(func(t *testing.T, list string) {
		if s, err := Parse(list); err == nil && list != "none" && s == (Set{}) {
			t.Fatalf("%q names nothing", list)
		}
	})
}
