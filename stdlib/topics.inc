// Every topic of the library, in the manual's order. TOPIC(name) stands for `const LibraryTopic name_topic`.

// Making tensors
TOPIC(create)

// Shape
TOPIC(shape)
TOPIC(arrange)

// Element-wise

// Reducing, searching, gathering
TOPIC(reduce)
TOPIC(search)
TOPIC(table)

// Linear algebra
TOPIC(products)

// Networks

// Gradients

// Variables, files and the world

// Sequences and datasets

// Distributions

// Trees, strings, plots, several machines
