package fleet

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file finds cuFFT where the system's loader does not look: in NVIDIA's wheels, in a conda
// environment, and in a toolkit that is not registered. It runs no Python.

// cufftWheels says what pip must install for each version of cuFFT, quoted for a shell.
var cufftWheels = map[string]string{
	"libcufft.so.11": "nvidia-cufft-cu12",
	"libcufft.so.12": `"nvidia-cufft<13"`,
}

// libraryFiles are cuFFT and nvJitLink, for CUDA 13 and 12, as they lie in site-packages.
// cuFFT loads nvJitLink only when a plan needs it.
var libraryFiles = []string{
	"nvidia/cu13/lib/libcufft.so.12",
	"nvidia/cu13/lib/libnvJitLink.so.13",
	"nvidia/cufft/lib/libcufft.so.11",
	"nvidia/nvjitlink/lib/libnvJitLink.so.12",
}

// venvHome matches the line of a pyvenv.cfg that names the folder of the environment's Python.
var venvHome = regexp.MustCompile(`(?m)^home *= *(.*)$`)

// cudaEnvironment returns the environment for fftq-cuda. What the user has on LD_LIBRARY_PATH comes first.
func cudaEnvironment() []string {
	folders := libraryFolders(filepath.SplitList(os.Getenv("PYTHONPATH")), prefixes())
	if len(folders) == 0 {
		return os.Environ()
	}
	if users := os.Getenv("LD_LIBRARY_PATH"); users != "" {
		folders = slices.Insert(folders, 0, users)
	}
	return append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(folders, ":"))
}

// prefixes returns the folders under which pip, conda or NVIDIA may have installed, nearest first.
func prefixes() []string {
	own := filepath.Dir(ownFolder())
	found := []string{own}
	config, _ := os.ReadFile(filepath.Join(own, "pyvenv.cfg")) // only a virtual environment has one
	if m := venvHome.FindSubmatch(config); m != nil {
		found = append(found, filepath.Dir(string(m[1])))
	}
	if home, err := os.UserHomeDir(); err == nil {
		found = append(found, filepath.Join(home, ".local"))
	}
	if python, err := exec.LookPath("python3"); err == nil {
		found = append(found, filepath.Dir(filepath.Dir(python)))
	}
	return append(found, os.Getenv("CUDA_HOME"), "/usr/local/cuda", "/usr/local", "/usr")
}

// libraryFolders returns the first folder that has each of libraryFiles. It looks in the sites, and then under the prefixes.
func libraryFolders(sites, prefixes []string) []string {
	var folders []string
	for _, file := range libraryFiles {
		name := path.Base(file)
		// `pip install --target` puts packages in the prefix itself.
		underPrefix := []string{file, "lib*/python3*/*-packages/" + file, "lib64/" + name, "lib/" + name}
		matches := append(glob(sites, file), glob(prefixes, underPrefix...)...)
		if len(matches) > 0 && !slices.Contains(folders, filepath.Dir(matches[0])) {
			folders = append(folders, filepath.Dir(matches[0]))
		}
	}
	return folders
}

// glob returns the files that match a pattern under one of the roots that code may be loaded from.
func glob(roots []string, patterns ...string) []string {
	var files []string
	for _, root := range roots {
		if !mayLoadFrom(root) {
			continue
		}
		for _, pattern := range patterns {
			matches, _ := fs.Glob(os.DirFS(root), pattern) // it fails only for a malformed pattern
			for _, match := range matches {
				files = append(files, filepath.Join(root, match))
			}
		}
	}
	return files
}

// mayLoadFrom refuses the working folder, a folder such as /tmp in which anyone can put a library,
// and a name that the loader would split or expand.
func mayLoadFrom(folder string) bool {
	if !filepath.IsAbs(folder) || strings.ContainsAny(folder, ":;$") {
		return false
	}
	info, err := os.Stat(folder)
	return err == nil && info.Mode().Perm()&0o002 == 0
}
