package window

import (
	"math"
	"strings"
	"testing"
)

func TestTextRoundTrips(t *testing.T) {
	for _, c := range []struct {
		text, canonical string
		want            Window
	}{
		{"hann_periodic", "hann", Window{Name: "hann"}},
		{"hann_symmetric", "hann_symmetric", Window{Name: "hann", Symmetric: true}},
		{"tukey", "tukey,0.5", Window{Name: "tukey", Parameter: 0.5}},
		{"tukey_periodic,0", "tukey,0", Window{Name: "tukey"}},
		{"kaiser, 8.60_symmetric", "kaiser_symmetric,8.6", Window{Name: "kaiser", Symmetric: true, Parameter: 8.6}},
		{"dpss,4_periodic", "dpss,4", Window{Name: "dpss", Parameter: 4}},
		{"taylor", "taylor,4", Window{Name: "taylor", Parameter: 4}},
		{"taylor,5,30.0,True", "taylor,5", Window{Name: "taylor", Parameter: 5}},
		{"taylor,5,40,1", "taylor,5,40", Window{Name: "taylor", Parameter: 5, More: "40"}},
		{"taylor,4,30,false", "taylor,4,30,0", Window{Name: "taylor", Parameter: 4, More: "30,0"}},
		{"exponential", "exponential,,1", Window{Name: "exponential", Parameter: 1}},
		{"exponential,,3", "exponential,,3", Window{Name: "exponential", Parameter: 3}},
		{"exponential,-0", "exponential,0,1", Window{Name: "exponential", Parameter: 1, More: "0"}},
		{"general_gaussian,1.5,7e0", "general_gaussian,1.5,7", Window{Name: "general_gaussian", Parameter: 1.5, More: "7"}},
		{"general_cosine,1, -.5,0", "general_cosine,1,-0.5,0", Window{Name: "general_cosine", Parameter: 1, More: "-0.5,0"}},
	} {
		w := mustParse(t, c.text)
		if w != c.want || w.String() != c.canonical || mustParse(t, c.canonical) != w || w.Check() != nil {
			t.Errorf("%s gives %#v, written as %s; want %#v, written as %s", c.text, w, w, c.want, c.canonical)
		}
	}
}

func expectRefusal(t *testing.T, err error, name, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v; want one with %q and %q", err, name, want)
	}
}

func TestTextIsRefused(t *testing.T) {
	longest := "general_cosine" + strings.Repeat(",1", maxTerms)
	mustParse(t, longest)
	for text, want := range map[string]string{
		"hanning":                    "use boxcar, hann",
		"hann,1":                     "too many parameters; use hann",
		"hann_periodic_symmetric":    "not both",
		"kaiser":                     "use kaiser,BETA",
		"kaiser,701":                 "beta must be 0 to 700",
		"tukey,":                     "alpha must be 0 to 1",
		"gaussian,0":                 "std must be a finite number above 0",
		"gaussian,Inf":               "std must be a finite number above 0",
		"chebwin,NaN":                "attenuation must be 0 to 1000",
		"dpss,true":                  "nw must be",
		"general_gaussian,1":         "sigma is missing; use general_gaussian,P,SIGMA",
		"general_cosine":             "general_cosine,A0,A1,... with 1 to 100 terms",
		"general_cosine,1,2,x":       "a2 must be -1000000 to 1000000",
		longest + ",1":               "1 to 100 terms",
		"taylor,2.5":                 "nbar must be a whole number from 1 to 100",
		"taylor,101":                 "nbar must be a whole number from 1 to 100",
		"taylor,4,30,2":              "norm must be 1, 0, true or false",
		"taylor,4,30,1,1":            "use taylor[,NBAR[,SLL[,NORM]]]",
		"exponential,NaN":            "center must be a finite number",
		"exponential,,0":             "tau must be",
		"exponential_symmetric,0,3":  "takes no center",
		"kaiser_bessel_derived,-0.1": "beta must be 0 to 700",
	} {
		name, _, _ := strings.Cut(text, ",")
		expectRefusal(t, new(Window).UnmarshalText([]byte(text)), name, want)
	}
}

func TestCheck(t *testing.T) {
	if w := (Window{Name: "hann", Parameter: 3}); w.Check() != nil || w.String() != "hann" {
		t.Errorf("%#v does not ignore its Parameter", w)
	}
	for want, w := range map[string]Window{
		"use boxcar":          {Name: "hann_symmetric"},
		"use hann":            {Name: "hann", More: "1"},
		"beta must be":        {Name: "kaiser", Parameter: math.NaN()},
		"nbar must be":        {Name: "taylor"},
		"sigma is missing":    {Name: "general_gaussian", Parameter: 1},
		"too many parameters": {Name: "exponential", Parameter: 1, More: "1,2"},
	} {
		expectRefusal(t, w.Check(), w.Name, want)
	}
}

func TestCheckLength(t *testing.T) {
	for _, c := range []struct {
		text   string
		length int
		want   string
	}{
		{"hann", 0, "must be 1 or more"},
		{"dpss,4", 8, "at a length of 8, nw must be below 4"},
		{"kaiser_bessel_derived,4", 8, "use kaiser_bessel_derived_symmetric,4"},
		{"kaiser_bessel_derived_symmetric,4", 9, "must be even, not 9"},
	} {
		expectRefusal(t, mustParse(t, c.text).CheckLength(c.length), c.text, c.want)
	}
}
