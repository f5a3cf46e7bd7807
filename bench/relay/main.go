// Command relay passes TCP connections on to a server, with a delay. It stands in
// for a long link, since not every kernel has tc's netem.
//
//	relay -listen HOST:PORT -to HOST:PORT -round-trip TIME
package main

import (
	"flag"
	"log"
	"net"
	"time"
)

func main() {
	listen := flag.String("listen", "", "where clients connect")
	to := flag.String("to", "", "the server")
	roundTrip := flag.Duration("round-trip", 0, "the delay, half of it each way")
	flag.Parse()
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("info: relaying")
	for {
		client, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		server, err := net.Dial("tcp", *to)
		if err != nil {
			log.Fatal(err)
		}
		go pass(server, client, *roundTrip/2)
		go pass(client, server, *roundTrip/2)
	}
}

// packet is bytes on their way.
type packet struct {
	data    []byte
	arrives time.Time
}

// pass copies from one connection to the other, each byte after the delay, until either ends.
func pass(to, from net.Conn, delay time.Duration) {
	const packetBytes, maxPackets = 256 << 10, 1024
	onTheWay := make(chan packet, maxPackets)
	go func() {
		defer close(onTheWay)
		buffer := make([]byte, packetBytes)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			onTheWay <- packet{data: append([]byte(nil), buffer[:n]...), arrives: time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range onTheWay {
		time.Sleep(time.Until(p.arrives))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close() // this ends the reading goroutine
		}
	}
}
