shared: app
