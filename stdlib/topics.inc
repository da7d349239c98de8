// Every topic of the library, in the manual's order. TOPIC(name) stands for `const LibraryTopic name_topic`.

// Values of any kind
TOPIC(constants)
TOPIC(values)

// Making tensors
TOPIC(create)

// Random numbers
TOPIC(random)

// Shape
TOPIC(shape)
TOPIC(arrange)

// Element-wise
TOPIC(elementwise)
TOPIC(math)

// Reducing, searching, gathering
TOPIC(reduce)
TOPIC(skip_nan)
TOPIC(search)
TOPIC(table)

// Tables
TOPIC(table_verbs)
TOPIC(table_groups)
TOPIC(table_kernels)
TOPIC(columns)
TOPIC(windows)

// Time
TOPIC(time)

// Linear algebra
TOPIC(products)
TOPIC(linalg)
TOPIC(fft)

// Networks
TOPIC(layers)
TOPIC(activations)
TOPIC(softmax)
TOPIC(losses)
TOPIC(embedding)
TOPIC(optim)

// Gradients
TOPIC(grad)
TOPIC(jacobian)
TOPIC(custom_grad)
TOPIC(vmap)
TOPIC(jit)
TOPIC(graph)

// Variables, files and the world
TOPIC(variables)
TOPIC(files)
TOPIC(world)
TOPIC(options)

// Sequences and datasets
TOPIC(dataset_sources)
TOPIC(dataset_files)
TOPIC(dataset_mapping)
TOPIC(dataset_combining)
TOPIC(dataset_selection)
TOPIC(dataset_shuffle)
TOPIC(dataset_batching)
TOPIC(dataset_progress)
TOPIC(dataset_results)

// Distributions
TOPIC(distribution_families)
TOPIC(distribution_functions)
TOPIC(distribution_helpers)

// Trees, strings, plots, several machines
TOPIC(trees)
TOPIC(text_elements)
TOPIC(text_pieces)
TOPIC(patterns)
TOPIC(extract)
TOPIC(json)
TOPIC(plot)
TOPIC(mpi)
