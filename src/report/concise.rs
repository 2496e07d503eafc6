//! One line for each finding, as compilers print them.
