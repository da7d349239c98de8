// Every topic of the library, in the manual's order. TOPIC(name) stands for `const LibraryTopic name_topic`.

// Making tensors
TOPIC(create)

// Shape
TOPIC(shape)
TOPIC(arrange)

// Element-wise
TOPIC(elementwise)
TOPIC(math)

// Reducing, searching, gathering
TOPIC(reduce)
TOPIC(search)
TOPIC(table)

// Linear algebra
TOPIC(products)

// Networks
TOPIC(activations)
TOPIC(softmax)

// Gradients

// Variables, files and the world

// Sequences and datasets

// Distributions

// Trees, strings, plots, several machines
