import streamlit as st  # type: ignore[import-not-found]

st.title("Dashboard")
