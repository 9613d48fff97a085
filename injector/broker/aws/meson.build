aws_sources = files('actions.c', 'aws.c', 'services.c', 'sigv4.c')
