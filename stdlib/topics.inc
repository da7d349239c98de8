// Every topic of the library, in the manual's order. TOPIC(name) stands for `const LibraryTopic name_topic`.

// Making tensors

// Shape

// Element-wise

// Reducing, searching, gathering

// Linear algebra
TOPIC(products)

// Networks

// Gradients

// Variables, files and the world

// Sequences and datasets

// Distributions

// Trees, strings, plots, several machines
