private_default: private
