//go:build cuda

package gpu

import (
	"errors"
	"fmt"

	"gorgonia.org/cu"
)

// checkDriver takes the newest CUDA that the driver supports, and the one of this build, each as 1000·major + 10·minor.
// With too old a driver, cuFFT reports only an internal error, as it does when it has no memory.
func checkDriver(supported, built int) error {
	major := built / 1000
	if supported/1000 >= major {
		return nil
	}
	remedy := "update it to 525 or later"
	if major >= 13 {
		remedy = "update it to 580 or later, or use fftq's build for CUDA 12, which needs 525"
	}
	return fmt.Errorf("the NVIDIA driver is too old for cuFFT: it supports CUDA %d.%d, and this build needs CUDA %d; %s",
		supported/1000, supported%1000/10, major, remedy)
}

// Identify returns the PCI bus and the UUID of a GPU, as nvidia-smi writes them. Its numbers may differ from CUDA's.
func Identify(ordinal int) (bus, uuid string, err error) {
	d, err := cu.GetDevice(ordinal)
	if err != nil {
		return "", "", fmt.Errorf("looking for GPU %d: %w", ordinal, err)
	}
	domain, domainErr := d.Attribute(cu.PciDomainID)
	number, numberErr := d.Attribute(cu.PciBusID)
	slot, slotErr := d.Attribute(cu.PciDeviceID)
	id, err := d.UUID()
	if err := errors.Join(domainErr, numberErr, slotErr, err); err != nil {
		return "", "", fmt.Errorf("identifying GPU %d: %w", ordinal, err)
	}
	return fmt.Sprintf("%08X:%02X:%02X.0", domain, number, slot), "GPU-" + id.String(), nil
}
