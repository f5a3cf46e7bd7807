package direct

import (
	"bytes"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/fftq/fftq/internal/testing/natstest"
	"github.com/fftq/fftq/internal/transport/link"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func never() bool { return false }

func listen(t testing.TB) *Listener {
	l, err := Listen(Address{})
	natstest.Must(t, err)
	t.Cleanup(l.Close)
	return l
}

// newOffer returns a transfer, and its offer as a producer gets it.
func newOffer(t testing.TB, l *Listener, needsTLS bool) (*Transfer, *Offer) {
	transfer := l.NewTransfer(1, needsTLS)
	t.Cleanup(transfer.End)
	transfer.Offer.Address = l.Advertised("")
	offer, err := DecodeOffer(transfer.Offer.Encode())
	natstest.Must(t, err)
	return transfer, offer
}

// wantEcho takes a transfer through all its steps, with a worker that returns the input.
func wantEcho(t *testing.T, d *Dialer, transfer *Transfer, offer *Offer, wantTLS bool) {
	t.Helper()
	samples := bytes.Repeat([]byte("samples"), 100_000)
	workerErr := make(chan error, 1)
	go func() {
		<-transfer.Connected()
		input := make([]byte, len(samples))
		err := errors.Join(transfer.Receive(input, never), transfer.Send(input, never))
		transfer.End()
		workerErr <- err
	}()
	e, err := d.Accept(t.Context(), offer, wantTLS)
	natstest.Must(t, err)
	defer e.End()
	natstest.Must(t, errors.Join(e.AwaitRequest(), e.Send([][]byte{samples[:3], samples[3:]}), e.AwaitReceipt()))
	output, err := e.Receive(len(samples), len(samples), func(n int) []byte { return make([]byte, n) })
	natstest.Must(t, errors.Join(err, natstest.Receive(t, workerErr)))
	if !bytes.Equal(output, samples) {
		t.Error("the samples came back changed")
	}
}

func TestOneConnectionCarriesTransferAfterTransfer(t *testing.T) {
	for _, c := range []struct{ workerTLS, producerTLS bool }{{false, false}, {true, false}, {false, true}} {
		l := listen(t)
		var d Dialer
		for range 3 {
			transfer, offer := newOffer(t, l, c.workerTLS)
			wantEcho(t, &d, transfer, offer, c.producerTLS)
		}
		for key, idle := range d.idle {
			if len(idle) != 1 || key.useTLS != (c.workerTLS || c.producerTLS) {
				t.Errorf("%+v: %d connections, with TLS %t", c, len(idle), key.useTLS)
			}
		}
		d.Close()
	}
}

// say connects as a stranger, sends some bytes, and returns all that comes back.
func say(t *testing.T, address string, parts ...[]byte) []byte {
	conn, err := net.Dial("tcp", address)
	natstest.Must(t, err)
	defer conn.Close()
	_, err = conn.Write(slices.Concat(parts...))
	natstest.Must(t, errors.Join(err, conn.(*net.TCPConn).CloseWrite()))
	answer, _ := io.ReadAll(conn) // the listener may reset the connection
	return answer
}

func TestStrangersGetNothingAndSpoilNothing(t *testing.T) {
	l := listen(t)
	transfer, offer := newOffer(t, l, false)
	_, encrypted := newOffer(t, l, true)
	hello := []byte(greeting)
	for name, parts := range map[string][][]byte{
		"silence":          nil,
		"another protocol": {[]byte("GET / HTTP/1.1\r\nHost: worker\r\n\r\n")},
		"another version":  {[]byte("FFTQ\x02"), offer.id[:], offer.ticket[:]},
		"an unknown id":    {hello, make([]byte, 16), offer.ticket[:]},
		"no TLS":           {hello, encrypted.id[:], encrypted.ticket[:]},
	} {
		if answer := say(t, offer.Address, parts...); len(answer) > 0 {
			t.Errorf("%s got %q", name, answer)
		}
	}
	if answer := say(t, offer.Address, hello, offer.id[:], encrypted.ticket[:]); len(answer) > len(offer.proof) {
		t.Errorf("a wrong ticket got %q", answer)
	}

	// A crowd that says nothing must not keep the producer out.
	for range maxStrangers + 20 {
		conn, err := net.Dial("tcp", offer.Address)
		natstest.Must(t, err)
		defer conn.Close()
	}
	var d Dialer
	defer d.Close()
	wantEcho(t, &d, transfer, offer, false)

	if answer := say(t, offer.Address, hello, offer.id[:], offer.ticket[:]); len(answer) > 0 {
		t.Errorf("a used ticket got %q", answer)
	}
}

func TestImpostorGetsNoTicket(t *testing.T) {
	_, offer := newOffer(t, listen(t), false)
	impostor, err := net.Listen("tcp", "127.0.0.1:0")
	natstest.Must(t, err)
	defer impostor.Close()
	heard := make(chan []byte, 1)
	go func() {
		conn, err := impostor.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = conn.Write([]byte("0123456789abcdefS"))
		all, _ := io.ReadAll(conn)
		heard <- all
	}()
	offer.Address = impostor.Addr().String()
	var d Dialer
	_, err = d.Accept(t.Context(), offer, false)
	if got := natstest.Receive(t, heard); !errors.Is(err, ErrUnreachable) || bytes.Contains(got, offer.ticket[:]) {
		t.Errorf("got %v, and the impostor heard %q", err, got)
	}
}

func TestAnotherWorkersCertificateIsRefused(t *testing.T) {
	_, offer := newOffer(t, listen(t), true)
	offer.certificate = listen(t).certificate
	var d Dialer
	if _, err := d.Accept(t.Context(), offer, true); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v", err)
	}
}

func TestStalledProducerGivesWayWhenOthersWait(t *testing.T) {
	transfer, offer := newOffer(t, listen(t), false)
	var d Dialer
	e, err := d.Accept(t.Context(), offer, false)
	natstest.Must(t, err)
	defer e.End()
	natstest.Must(t, e.Send([][]byte{[]byte("half")}))
	<-transfer.Connected()
	if err := transfer.Receive(make([]byte, 8), func() bool { return true }); err == nil {
		t.Error("half an input passed for all of it")
	}
}

// slowLink is a connection whose writes return at once, and arrive at one byte a second.
type slowLink struct {
	net.Conn
	queued chan byte
}

func (l slowLink) Write(p []byte) (int, error) {
	for _, b := range p {
		l.queued <- b
	}
	return len(p), nil
}

func (l slowLink) carry(bytes int) {
	for range bytes {
		<-time.After(time.Second)
		_, _ = l.Conn.Write([]byte{<-l.queued})
	}
}

func TestProducerWaitsWhileItsSamplesDrainFromBuffers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		samples := make([]byte, 2*stallLimit/time.Second)
		producerEnd, workerEnd := net.Pipe()
		slow := slowLink{Conn: producerEnd, queued: make(chan byte, len(samples))}
		atProducer, atWorker := link.Watch(slow, stallLimit), link.Watch(workerEnd, stallLimit)
		defer atWorker.Close()

		var running sync.WaitGroup
		defer running.Wait()
		defer atProducer.Close()
		transfer := newTransfer(new(Listener), 1)
		running.Go(func() { slow.carry(len(samples)) })
		running.Go(func() { transfer.useConnection(atWorker, atWorker) })
		running.Go(func() {
			defer transfer.End()
			<-transfer.Connected()
			transfer.reminder.Stop()                                // it would wait for a mutex, which stops the fake clock
			_ = transfer.Receive(make([]byte, len(samples)), never) // if it fails, no receipt comes
		})

		e := &Exchange{conn: &connection{Conn: atProducer}}
		natstest.Must(t, errors.Join(e.AwaitRequest(), e.Send([][]byte{samples}), e.AwaitReceipt()))
	})
}

func TestAddresses(t *testing.T) {
	everywhere := &net.TCPAddr{IP: net.IPv6unspecified, Port: 4231}
	for want, a := range map[string]Address{
		"10.0.0.7:4231":      {Listen: ":4230"},
		"gpu1.lab:4231":      {Listen: ":4230", Advertise: "gpu1.lab"},
		"gpu1.lab:9001":      {Listen: ":4230", Advertise: "gpu1.lab:9000"},
		"[2001:db8::1]:4231": {Listen: ":4230", Advertise: "2001:db8::1"},
	} {
		if got := a.Nth(1).forProducers(everywhere, "10.0.0.7:5555"); got != want || a.Check() != nil {
			t.Errorf("the second worker of %+v is at %s, want %s; %v", a, got, want, a.Check())
		}
	}
	for _, a := range []Address{{Listen: "4230"}, {Listen: ":99999"}, {Advertise: "host"}, {Listen: ":1", Advertise: "http://host"}} {
		if a.Check() == nil {
			t.Errorf("%+v is accepted", a)
		}
	}
}

// scripted is a peer that has sent some bytes, and takes anything.
type scripted struct {
	net.Conn
	sent *bytes.Reader
	got  bytes.Buffer
}

func (s *scripted) Read(p []byte) (int, error)  { return s.sent.Read(p) }
func (s *scripted) Write(p []byte) (int, error) { return s.got.Write(p) }

func FuzzCheckTicket(f *testing.F) {
	l := &Listener{}
	offer := Offer{id: secret{1}, proof: secret{2}, ticket: secret{3}}
	good := slices.Concat([]byte(greeting), offer.id[:], offer.ticket[:])
	f.Add(good)
	f.Add(good[:len(good)-1])
	f.Add([]byte("\x16\x03\x01"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		l.offers = map[secret]*Transfer{offer.id: {Offer: offer}}
		peer := &scripted{sent: bytes.NewReader(sent)}
		admitted := l.checkTicket(peer, false) != nil
		knewID := bytes.HasPrefix(sent, good[:len(good)-len(offer.ticket)])
		if admitted != bytes.HasPrefix(sent, good) || (peer.got.Len() > 0) != knewID {
			t.Fatalf("%q is admitted: %t, and is told %q", sent, admitted, peer.got.Bytes())
		}
	})
}

func FuzzWorkerSignals(f *testing.F) {
	f.Add([]byte("WSWRWO\x04\x00\x00\x00\x00\x00\x00\x00data"))
	f.Add([]byte("SRO\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Add([]byte("E"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		e := &Exchange{conn: &connection{Conn: &scripted{sent: bytes.NewReader(sent)}}}
		if e.AwaitRequest() != nil || e.AwaitReceipt() != nil {
			return
		}
		output, err := e.Receive(4, 4, func(n int) []byte { return make([]byte, n) })
		if err == nil && !bytes.Contains(sent, slices.Concat([]byte("O\x04\x00\x00\x00\x00\x00\x00\x00"), output)) {
			t.Fatalf("%q gives the output %q", sent, output)
		}
	})
}

func FuzzDecodeOffer(f *testing.F) {
	f.Add((&Offer{Meta: []byte{0x80}, Key: "key", Address: "host:1"}).Encode())
	f.Add([]byte("\x81\xa2id\xc6\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, message []byte) {
		offer, err := DecodeOffer(message)
		if err != nil {
			return
		}
		again, err := DecodeOffer(offer.Encode())
		if err != nil || again.Address != offer.Address || again.ticket != offer.ticket {
			t.Fatalf("%+v comes back as %+v, %v", offer, again, err)
		}
	})
}
