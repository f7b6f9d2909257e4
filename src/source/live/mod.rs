//! Sources that run in real time: cameras, standard input and watched folders.
