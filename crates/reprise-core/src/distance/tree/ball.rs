//! Range queries around a point that need not be a row, for a tree on the Euclidean distance.

use super::Tree;

/// A part of the tree that overlaps a ball.
pub enum Overlap {
    /// A node whose rows are all inside the ball.
    ContainedNode(usize),
    /// A leaf's tile, whose rows may be inside or outside.
    IntersectedTile(usize),
}

impl Tree<'_> {
    /// Calls `visit` with disjoint parts that cover every row in the closed ball around `centre`.
    pub fn visit_ball(&self, centre: &[f64], squared_radius: f64, mut visit: impl FnMut(Overlap)) {
        let mut index = 0;
        while let Some(node) = self.nodes.get(index) {
            let (mut min_square, mut max_square) = (0.0, 0.0);
            for (span, x) in self.spans(index).iter().zip(centre) {
                let (below, above) = (span.low - x, x - span.high);
                let (nearest, farthest) = (below.max(above).max(0.0), below.min(above));
                min_square += nearest * nearest;
                max_square += farthest * farthest;
            }
            if max_square <= squared_radius {
                visit(Overlap::ContainedNode(index));
            } else if min_square <= squared_radius {
                if !node.is_leaf() {
                    index += 1;
                    continue;
                }
                visit(Overlap::IntersectedTile(node.tiles.start as usize));
            }
            // Nodes are in preorder, and a subtree with t leaves has 2t − 1 nodes.
            index += 2 * node.tiles.len() - 1;
        }
    }
}
