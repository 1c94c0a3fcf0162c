//! Numbers the batches of several arrays. No rank lists them all, since they grow with the file.

pub(super) struct Batches {
    /// The number of each array's first batch, and then the number of all.
    starts: Vec<usize>,
}

impl Batches {
    /// For arrays that have these numbers of batches.
    pub fn new(counts: impl IntoIterator<Item = u64>) -> Self {
        let mut starts = vec![0usize];
        for count in counts {
            starts.push(starts[starts.len() - 1].saturating_add(count as usize));
        }
        Self { starts }
    }

    pub fn len(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    /// The array that a batch belongs to, and its position among that array's batches.
    pub fn locate(&self, batch: usize) -> (usize, u64) {
        let array = self.starts.partition_point(|start| *start <= batch) - 1;
        (array, (batch - self.starts[array]) as u64)
    }
}
