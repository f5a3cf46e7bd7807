package worker

import (
	"slices"
	"testing"
)

const testTotal = 800 // of which 100 are the reserve

func wantGranted(t *testing.T, when string, want []bool, requests ...*grant) {
	t.Helper()
	var got []bool
	for _, request := range requests {
		got = append(got, request.isGranted())
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s: granted %v, want %v", when, got, want)
	}
}

func TestBudget(t *testing.T) {
	b := newBudget(testTotal)
	heavy, large, small := new(group), new(group), new(group)
	heavy1, heavy2, heavy3 := b.request(heavy, 350), b.request(heavy, 350), b.request(heavy, 100)
	wantGranted(t, "one group may not use the reserve", []bool{true, true, false}, heavy1, heavy2, heavy3)
	b.release(heavy3)
	everything := b.request(large, testTotal)
	small1 := b.request(small, 50)
	wantGranted(t, "a small job passes", []bool{false, true}, everything, small1)

	b.release(heavy1)
	b.release(heavy2)
	small2 := b.request(small, 50)
	wantGranted(t, "none passes once only small ones are in the way", []bool{false, false}, everything, small2)
	b.release(small1)
	wantGranted(t, "the large job has its turn", []bool{true, false}, everything, small2)
	b.release(everything)
	wantGranted(t, "at the end", []bool{true}, small2)
}

// If they could, small jobs that overlap would keep the large one waiting until their batch ended.
func TestSmallJobsDoNotPassTheirOwnGroup(t *testing.T) {
	b := newBudget(testTotal)
	g := new(group)
	earlier := b.request(g, 10)
	everything := b.request(g, testTotal)
	later := b.request(g, 10)
	b.release(earlier)
	wantGranted(t, "after the earlier job", []bool{true, false}, everything, later)
}

func TestOnlyAJobInTheReserveCrowdsOthersOut(t *testing.T) {
	b := newBudget(testTotal)
	heavy, small := new(group), new(group)
	usual := b.request(heavy, 700)
	if b.crowdsOut(small, 200) {
		t.Error("a job that leaves the reserve crowds another out")
	}
	b.release(usual)
	b.request(heavy, 750)
	if !b.crowdsOut(small, 60) || b.crowdsOut(small, 50) || b.crowdsOut(heavy, 60) {
		t.Error("a job in the reserve must crowd out just the other groups' jobs that do not fit")
	}
}
