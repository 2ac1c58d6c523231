echo "notify was here"
