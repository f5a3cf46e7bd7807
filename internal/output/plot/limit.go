package plot

// MaxTimes is the most rows of a spectrogram that are drawn apart. Of more, a pixel shows the greatest value.
const MaxTimes = panelWidth
