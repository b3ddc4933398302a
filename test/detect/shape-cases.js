export const SHAPE_CASES = [];
